"""The decisions. Nothing here reads a disk, waits or asks a clock: the time is an argument."""
