"""Embeddings as Parquet."""

import io
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import coo_array

from hypertaxa.methods.method import Features, dense

# Parquet pays for every column, however empty. Past this many, a file has a row for each value that is not 0.
MOST_COLUMNS = 20_000

Block = tuple[Sequence[str], Features, Sequence[str]]  # Organisms, their values, and the names of the columns.


def parquet_bytes(blocks: Iterable[Block]) -> bytes:
    """pandas reads it indexed by organism."""
    tables = ((_wide if len(block[2]) <= MOST_COLUMNS else _long)(*block) for block in blocks)
    first = next(tables)
    buffer = io.BytesIO()
    index = pa.Schema.from_pandas(pd.DataFrame(index=pd.Index([""], name="organism"), columns=[]))
    schema = first.schema.with_metadata(index.metadata)
    with pq.ParquetWriter(buffer, schema, use_dictionary=["organism", "feature"], write_statistics=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    return buffer.getvalue()


def _wide(organisms: Sequence[str], values: Features, columns: Sequence[str]) -> pa.Table:
    flat = pa.array(dense(values).ravel("F"))
    rows = len(organisms)
    arrays = [flat.slice(start, rows) for start in range(0, len(flat), rows)]
    return pa.table([pa.array(organisms), *arrays], ["organism", *columns])


def _long(organisms: Sequence[str], values: Features, columns: Sequence[str]) -> pa.Table:
    entries = coo_array(values)
    organism = pa.array(organisms).take(entries.row)
    feature = pa.array(columns).take(entries.col)
    return pa.table({"organism": organism, "feature": feature, "value": np.asarray(entries.data)})
