"""The private Prefect server that a command starts for itself."""

from hypertaxa.errors import HypertaxaError


class DamagedHistory(HypertaxaError):
    """The history of runs was damaged during a command. The same command then begins a new one, and resumes."""
