"""The Dask cluster: connecting to it, checking that a study fits, and running jobs on it."""
