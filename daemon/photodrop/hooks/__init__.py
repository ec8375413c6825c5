"""Tells other programs what has happened, by a command or a POST."""
