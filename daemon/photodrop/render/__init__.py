"""Turns bytes and a plan into renditions. Knows nothing of folders, queues or the daemon."""
