"""The strips between the figure's tree and its cells: what else is known of each genome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.report.colouring import colouring
from hypertaxa.report.colours import COLOURED_CLASSES, SMALLER_CLASSES, Style, series_style
from hypertaxa.report.organisms import group_numbers
from hypertaxa.report.profile.columns import MOST_TAXA, contrasted, name_of, telling_rank
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised

GROUP = "Group"
_UNKNOWN = ("Unknown", Style("#EEF0F3"))
# A set for each track of metadata, so that one colour does not mean two things in strips that touch.
_PALETTES = (
    ("#1B9E8F", "#F2C14E", "#8E5BA6", "#E4572E", "#A9D6E5", "#5B3A29", "#F4A6C0", "#6A8D2F"),
    ("#2F3E75", "#E8A87C", "#85CDCA", "#B23A48", "#C9B6E4", "#7A7A33", "#F7E3AF", "#3C3C3C"),
    ("#7B3294", "#A6DBA0", "#D95F02", "#92C5DE", "#005A32", "#FDB863", "#C51B7D", "#5F5F5F"),
)
_MOST_VALUES = len(_PALETTES[0])


@dataclass(frozen=True, eq=False)
class Classes:
    """`codes` has each organism's place in `entries`."""

    title: str
    codes: NDArray[np.int64]
    entries: list[tuple[str, Style]]


@dataclass(frozen=True, eq=False)
class Numbers:
    """A bar for each column, which is empty at the lower limit and full at the upper."""

    title: str
    values: NDArray[np.float64]
    limits: tuple[float, float]
    unit: str = ""


Track = Classes | Numbers


def tracks(study: Study) -> list[Track]:
    return [*_group(study), *_taxonomy(study), *_metadata(study), *_completeness(study)]


def _group(study: Study) -> list[Track]:
    if "groups" not in study.tables:
        return []
    codes = group_numbers(study) - 1
    entries = [(str(code + 1), series_style(code)) for code in range(codes.max() + 1)]
    return [_largest(GROUP, codes, entries[:COLOURED_CLASSES])]


def _taxonomy(study: Study) -> list[Track]:
    if not (rank := telling_rank(study)):
        return []
    styles = list(colouring(study).styles[rank].items())[:MOST_TAXA]
    # Hatching cannot be seen in a narrow column.
    return [_of_labels(study.cohort.taxonomy[rank], [(name, Style(style.colour)) for name, style in styles])]


def _metadata(study: Study) -> list[Track]:
    """The column of `--by`, and then those that explain most."""
    metadata = study.cohort.metadata
    by = contrasted(study)
    columns = [] if by is None or by.name == telling_rank(study) else [by]
    if "variation" in study.tables:
        variation = study.tables["variation"]
        drawable = variation["variable"][(variation["kind"] == "metadata") & (variation["df"] < _MOST_VALUES)]
        columns += [metadata[name] for name in drawable if name in metadata and (by is None or name != by.name)]
    found: list[Track] = []
    for column, palette in zip(columns, _PALETTES, strict=False):
        if pd.api.types.is_float_dtype(column):
            values = column.where(np.isfinite(column))
            low, unit = (0, "%") if column.name == "contamination" else (values.min(), "")
            found.append(Numbers(_title(column), values.to_numpy(), (low, values.max()), unit))
        else:
            names = sorted(column.value_counts().index[:_MOST_VALUES], key=str)
            found.append(_of_labels(column, list(zip(names, map(Style, palette), strict=False))))
    return found


def _completeness(study: Study) -> list[Track]:
    if "completeness" not in study.tables:
        return []
    table = study.tables["completeness"]
    is_estimated = table["source"] == "estimated"
    remark = ", estimated" if is_estimated.all() else ", partly estimated" if is_estimated.any() else ""
    return [Numbers(f"Completeness{remark}", table["completeness"].to_numpy(float), (0, 100), "%")]


def _of_labels(labels: pd.Series, entries: list[tuple[str, Style]]) -> Classes:
    codes = pd.Index([name for name, _ in entries], dtype=object).get_indexer(pd.Index(labels, dtype=object))
    codes = np.where((codes < 0) & labels.notna(), len(entries), codes)
    return _largest(_title(labels), codes, [(str(name), style) for name, style in entries])


def _largest(title: str, codes: NDArray[np.int64], entries: list[tuple[str, Style]]) -> Classes:
    """The classes past `entries` become one, and so do the organisms whose code is −1."""
    codes = np.minimum(codes, len(entries))
    if codes.max() == len(entries):
        entries = [*entries, ("Others", SMALLER_CLASSES)]
    if codes.min() < 0:
        entries = [*entries, _UNKNOWN]
    return Classes(title, codes % len(entries), entries)


def _title(column: pd.Series) -> str:
    """A name such as gc_content or pH stays as it was typed."""
    name = name_of(column)
    return capitalised(name) if name.replace(" ", "").isalpha() and name.islower() else name
