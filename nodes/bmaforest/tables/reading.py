"""Reading a table from a file."""

import os
from typing import Any

import pandas as pd


def read_table(path: str | os.PathLike[str], **reading: Any) -> pd.DataFrame:
    """Read a table as its owner saved it. `reading` takes the fields of `ReadingSettings`."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""])
