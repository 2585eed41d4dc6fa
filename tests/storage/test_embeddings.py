import io

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from storage.study import embeddings

VALUES = np.array([[0, 1.5, 2], [3, 0, 0], [0, 0, 4]], np.float32)
EXPECTED = pd.DataFrame(VALUES, pd.Index(["007", "NA", "nan"], name="organism"), ["a", "a b", "c"])


def written():
    blocks = [(list(EXPECTED.index[rows]), csr_array(VALUES[rows]), list(EXPECTED)) for rows in (slice(2), slice(2, 3))]
    return pd.read_parquet(io.BytesIO(embeddings.parquet_bytes(blocks)))


def test_an_embedding_has_a_row_per_organism():
    pd.testing.assert_frame_equal(written(), EXPECTED)


def test_one_of_too_many_columns_has_a_row_per_value(monkeypatch):
    monkeypatch.setattr(embeddings, "MOST_COLUMNS", 2)
    table = written().pivot(columns="feature", values="value").fillna(0)
    pd.testing.assert_frame_equal(table.rename_axis(columns=None), EXPECTED)
