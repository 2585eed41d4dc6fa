"""What the private cluster's workers have in common. It is imported once, and they are forked from that process."""

import gc
from importlib import import_module

JOBS = "tasks.study_jobs"

gc.disable()  # Importing makes a million objects that all stay.
import_module("distributed")
import_module(JOBS)
gc.freeze()
gc.enable()
