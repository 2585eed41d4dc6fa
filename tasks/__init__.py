"""Prefect tasks, and the work that they hand to Dask."""
