"""What photodrop keeps on disk: the catalog and the output folder."""
