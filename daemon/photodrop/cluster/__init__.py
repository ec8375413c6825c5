"""Borrows other machines' processors through Dask. Only `link` imports it."""
