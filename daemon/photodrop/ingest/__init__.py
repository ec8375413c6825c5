"""Takes each photo from the drop folder to its renditions: joins pool, render, watch and store."""
