"""Snapshots: immutable DuckDB files in the workspace, and the catalogue of their names."""
