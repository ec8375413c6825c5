"""The byte layout of picture files, for both watch and render. Standard library only."""
