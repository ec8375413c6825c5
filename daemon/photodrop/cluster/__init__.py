"""Renders on other machines through Dask. Only `link` imports it."""
