"""What an analysis is. One definition serves the library's study and the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

Tables = dict[str, pd.DataFrame]

# `cohort`: once. `method`: for every method. `featured`: for the methods that the report shows in detail.
# `lead`: once, with the distances of the method that groups the organisms.
Scope = Literal["cohort", "method", "featured", "lead"]


class NotApplicable(Exception):
    """An analysis raises this when the study lacks what it takes. The message is a sentence for the report."""


@dataclass(frozen=True)
class Analysis:
    """`compute` gets one keyword argument for each name in `needs`, and returns tables by name.

    | Need | Argument |
    |---|---|
    | `cohort` | The whole `Cohort` |
    | `matrix` | The method's distances, to be read with `row_blocks` |
    | `evaluation` | The method's tables `scores`, `curves`, `clusters`, `purity`, `linkage` and `resamples` |
    | `state` | What the method named by `fitted` has learned, or None if it is not in the study |
    | `seed`, `by`, `group_count` | That setting of the study. The last two may be None |
    | The name of another analysis | Its tables, and none if it did not apply |

    A stored result is named by `version` and by all that it needs, so it is made again when one of them changes.
    Tables have text for column names and no index. All go into results.duckdb, but for those in `private`. Those in
    `files` are also written as NAME.tsv.
    """

    name: str
    scope: Scope
    needs: tuple[str, ...]
    compute: Callable[..., Tables]
    files: tuple[str, ...] = ()
    version: int = 1
    private: tuple[str, ...] = ()
    fitted: str | None = None
