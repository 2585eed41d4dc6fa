"""The private Prefect server that a command starts for itself."""
