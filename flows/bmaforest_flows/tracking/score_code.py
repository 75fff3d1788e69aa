"""The score code that is logged with a run, and a note on what is not."""

from pathlib import Path

from bmaforest.errors import InputError
from bmaforest.export.exporters import EXPORTERS, Request
from bmaforest.scoring.model import Model

TABLE = "scoring_input"
MAX_LEAVES = 5000
FILES = {
    **{f"{name}.sql": ("sql", Request(TABLE, name)) for name in ("sqlite", "duckdb", "postgres")},
    "score.sas": ("sas", Request(TABLE)),
}


def write_score_code(model: Model, folder: Path) -> None:
    folder.mkdir()
    leaves = sum(tree.leaf_count for tree in model.forest.trees)
    if leaves > MAX_LEAVES:
        notes = [
            f"No code is logged: this model has {leaves:,} leaves, and the limit is {MAX_LEAVES:,}."
        ]
    else:
        notes = [
            f"The code reads the table {TABLE}. Each .txt file is a copy that MLflow can show."
        ]
        for name, (language, request) in FILES.items():
            try:
                code = EXPORTERS[language].load()(model, request)
            except InputError as error:
                notes.append(f"There is no {name}: {error}")
                continue
            (folder / name).write_bytes(code)
            (folder / f"{name}.txt").write_bytes(code)
    notes += [
        "To write code for any language, table or number of reasons:",
        f"  bmaforest export runs:/{model.origin.mlflow_run_id} --to sql --table NAME",
    ]
    (folder / "README.txt").write_text("".join(f"{note}\n" for note in notes), encoding="utf-8")
