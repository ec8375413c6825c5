"""The byte layout of picture files, and whether a copy has finished. Standard library only."""
