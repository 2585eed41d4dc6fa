"""Checks of the arguments that several of the library's calls take."""

import math

import numpy as np

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError


def check_cohort(value: object, role: str = "cohort") -> None:
    """Raise InputError unless the argument called `role` is a Cohort."""
    if not isinstance(value, Cohort):
        raise InputError(f"The {role} must be a Cohort, not a {type(value).__name__}. hypertaxa.read() makes one.")


def check_count(name: str, value: object, most: float = math.inf) -> None:
    """Raise InputError unless the value is a whole number from 0 to `most`."""
    if not isinstance(value, int | np.integer) or not 0 <= int(value) <= most:
        allowed = f"from 0 to {most:,}" if math.isfinite(most) else "of 0 or more"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def check_device(device: str) -> None:
    """Raise InputError for a name that stands for no device. It does not look for the device."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
