"""Reading and checking all that a training run needs, before anything is started for it."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from bmaforest.errors import InputError, missing_extra
from bmaforest.settings import Settings, make_settings
from bmaforest.settings.database_urls import is_url
from bmaforest_flows.tracking.places import MODEL_FILE, REPORT_FILE, SUMMARY_FILE

# The library is imported late, so that `--help` and a mistyped flag need not wait for it.
if TYPE_CHECKING:
    from bmaforest.runs.arguments import TableLike
    from bmaforest.runs.training import Prepared

DEFAULT_HMEQ = Path("data", "hmeq.csv")
MAX_REPEATS = 10_000


@dataclass(frozen=True, eq=False)
class Job:
    prepared: "Prepared"
    out: Path | None

    @property
    def settings(self) -> Settings:
        return self.prepared.settings


def training_job(table: "TableLike", settings: Settings, out: str | Path | None) -> Job:
    folder = _checked(settings, out)
    from bmaforest.runs.training import prepare

    return Job(prepare(table, settings), folder)


def comparison_job(table: "TableLike", settings: Settings, out: str | Path | None) -> Job:
    folder = _checked(settings, out)
    from bmaforest.evaluation.preset_comparison import check_comparison
    from bmaforest.runs.training import prepare

    return Job(prepare(table, settings, check_comparison), folder)


def demo_job(out: str | Path | None) -> Job:
    folder, settings = check_out(out), make_settings({"target": "BAD"})
    from bmaforest.datasets import simulate_loans
    from bmaforest.runs.training import prepare

    return Job(prepare(simulate_loans(), settings, name="a simulated loan book"), folder)


def paper_job(file: "TableLike | None", seed: int, out: str | Path | None) -> Job:
    from bmaforest.studies.hmeq import paper_settings
    from bmaforest.studies.hmeq import table_file as hmeq

    settings = paper_settings(seed)
    check_out(out)
    return training_job(hmeq.ensure_hmeq(DEFAULT_HMEQ) if file is None else file, settings, out)


def check_base(base: object, settings: Settings) -> None:
    if base is not None and "paper" in settings.unread_groups:
        raise InputError(
            f"--base weights the trees of the preset paper: leave it out with {settings.preset}."
        )


def _checked(settings: Settings, out: str | Path | None) -> Path | None:
    if settings.execution.dask and not (find_spec("prefect_dask") and find_spec("distributed")):
        raise missing_extra("Running on Dask", "dask")
    return check_out(out)


def check_out(out: str | Path | None) -> Path | None:
    """Refuse a folder that the results could not be written to. Nothing is made."""
    if not out:
        return None
    if is_url(out):
        raise InputError("--out is a folder here. Only score writes to a database.")
    folder = Path(out).expanduser()
    try:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        folder.exists()
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    if not nearest.is_dir():
        raise InputError(f"Cannot write to {out}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {out}: you may not write in {nearest}.")
    for name in (MODEL_FILE, SUMMARY_FILE, REPORT_FILE):
        if (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: a folder has that name.")
    return folder
