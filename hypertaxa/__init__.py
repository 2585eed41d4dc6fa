"""Compare organisms by their metabolism."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hypertaxa.analysis.compare import compare
    from hypertaxa.analysis.contrast import contrast
    from hypertaxa.cohort import Cohort
    from hypertaxa.errors import InputError
    from hypertaxa.evaluation import evaluate
    from hypertaxa.kegg.completeness import module_completeness
    from hypertaxa.methods import Method, Parameters, Representation, distances, embed, fit
    from hypertaxa.methods.genes.prediction import predict_missing
    from hypertaxa.placement import place
    from hypertaxa.study.run import run_study
    from hypertaxa.study.study import Study
    from storage.sources import read
    from storage.study.opening import open_study
    from storage.study.saving import save_study

__all__ = [
    "Cohort",
    "InputError",
    "Method",
    "Parameters",
    "Representation",
    "Study",
    "compare",
    "contrast",
    "distances",
    "embed",
    "evaluate",
    "fit",
    "module_completeness",
    "open_study",
    "place",
    "predict_missing",
    "read",
    "run_study",
    "save_study",
]
__version__ = "0.2.0"

_HOMES = {
    "Cohort": "hypertaxa.cohort",
    "InputError": "hypertaxa.errors",
    "Method": "hypertaxa.methods",
    "Parameters": "hypertaxa.methods",
    "Representation": "hypertaxa.methods",
    "Study": "hypertaxa.study.study",
    "compare": "hypertaxa.analysis.compare",
    "contrast": "hypertaxa.analysis.contrast",
    "distances": "hypertaxa.methods",
    "embed": "hypertaxa.methods",
    "evaluate": "hypertaxa.evaluation",
    "fit": "hypertaxa.methods",
    "module_completeness": "hypertaxa.kegg.completeness",
    "open_study": "storage.study.opening",
    "place": "hypertaxa.placement",
    "predict_missing": "hypertaxa.methods.genes.prediction",
    "read": "storage.sources",
    "run_study": "hypertaxa.study.run",
    "save_study": "storage.study.saving",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `hypertaxa --help` does not wait for pandas and numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'hypertaxa' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
