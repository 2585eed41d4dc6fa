"""What several sections need is worked out once for a study."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from hypertaxa.study.study import Study

Result = TypeVar("Result")


def once_per_study(compute: Callable[[Study], Result]) -> Callable[[Study], Result]:
    """Keep the result for as long as the study lives. It must not refer to the study, or both would live for ever."""
    results: WeakKeyDictionary[Study, Result] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(study: Study) -> Result:
        if study not in results:
            results[study] = compute(study)
        return results[study]

    return remembered
