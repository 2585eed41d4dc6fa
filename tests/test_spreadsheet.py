import csv
import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from hypertaxa.spreadsheet import safe_cell, tsv

texts = st.none() | st.text('a=+-@"\t\r\n é', max_size=4)
floats = st.sampled_from([0.0, -1.5, 1 / 3, 1e-9, float("nan")])


@given(st.lists(st.tuples(texts, floats, st.integers(-5, 5), st.booleans()), max_size=6))
def test_tsv_reads_back_as_its_cells_and_none_is_a_formula(rows):
    table = pd.DataFrame(rows, columns=["=text", "float", "integer", "flag"])
    header, *found = csv.reader(io.StringIO(tsv(table), newline=""), "excel-tab")
    assert header == ["'=text", "float", "integer", "flag"]
    assert found == [
        [safe_cell(text or ""), f"{number:.6g}".replace("nan", ""), str(integer), str(flag)]
        for text, number, integer, flag in rows
    ]
    assert not any(cells[0].startswith(("=", "+", "-", "@", "\t", "\r")) for cells in found)
