"""Reads the drop folder: events, scans, ignore rules, and whether a file has a writer."""
