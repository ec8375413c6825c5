"""Reads the drop folder: events, scans, ignore rules, and whether a copy has finished."""
