"""Gain maps: a second picture that says how much brighter an HDR screen shows each part."""
