"""Logs and metrics, as subscribers to the events of the engine."""
