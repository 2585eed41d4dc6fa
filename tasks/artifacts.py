"""Tables of any length as artifacts in Prefect's UI."""

import json

import pandas as pd
from prefect.artifacts import create_table_artifact

MOST_ROWS = 1000
DECIMALS = 3


def show_table(table: pd.DataFrame, *, key: str, description: str, whole_in: str) -> None:
    """Show a table's first rows, if it has any. `whole_in` says where the reader finds all of them."""
    if table.empty:
        return
    if len(table) > MOST_ROWS:
        description += f": {MOST_ROWS:,} of {len(table):,} rows. {whole_in} has all"
    rows = json.loads(table.head(MOST_ROWS).to_json(orient="records", double_precision=DECIMALS))
    create_table_artifact(rows, key=key, description=description)
