"""Posters and playable copies of videos, through FFmpeg. `plan` alone does not import it."""
