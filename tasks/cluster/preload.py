"""What the private cluster's workers have in common. It is imported once, and they are forked from that process."""

import gc
import os
from importlib import import_module

JOBS = "tasks.study_jobs"


def _resume_collecting() -> None:
    gc.freeze()
    gc.enable()


gc.disable()  # Importing, here and of the libraries that follow, makes a million objects that all stay.
os.register_at_fork(after_in_child=_resume_collecting)
import_module("distributed")
import_module(JOBS)
