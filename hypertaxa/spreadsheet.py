"""Tables for people who open them in a spreadsheet."""

import pandas as pd

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def tsv(table: pd.DataFrame, *, float_format: str = "%.6g") -> str:
    """The table as TSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        formulas = {cell: f"'{cell}" for cell in table[column].unique() if _is_formula(cell)}
        if formulas:
            safe[column] = [formulas.get(cell, cell) for cell in table[column]]
    safe.columns = [f"'{name}" if _is_formula(name) else name for name in table.columns]
    return safe.to_csv(sep="\t", index=False, lineterminator="\n", float_format=float_format)


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(_FORMULA_START)
