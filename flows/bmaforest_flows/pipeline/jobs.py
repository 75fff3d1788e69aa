"""Reading and checking all that a training run needs, before anything is started for it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from bmaforest.database_urls import is_url
from bmaforest.errors import InputError, missing_extra
from bmaforest.settings import Settings, make_settings
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.file_names import MODEL_FILE, REPORT_FILE, SUMMARY_FILE

if TYPE_CHECKING:
    import pandas as pd

    from bmaforest.tables.intake import Intake

DEFAULT_HMEQ = Path("data", "hmeq.csv")
MAX_REPEATS = 10_000

Check = Callable[["Intake", Settings], None]


@dataclass(frozen=True, eq=False)
class Job:
    table: TableRecord
    intake: "Intake"
    settings: Settings
    out: Path | None


def check_training(intake: "Intake", settings: Settings) -> None:
    from bmaforest.training.pipeline import check_intake

    check_intake(intake, settings)


def check_comparing(intake: "Intake", settings: Settings) -> None:
    from bmaforest.evaluation.preset_comparison import check_comparison

    check_comparison(intake, settings)


def check_base(base: object, settings: Settings) -> None:
    if base is not None and "paper" in settings.unread_groups:
        raise InputError(
            f"--base weights the trees of the preset paper: leave it out with {settings.preset}."
        )


def job_from_file(
    file: "str | Path | pd.DataFrame",
    settings: Settings,
    out: str | Path | None,
    check: Check = check_training,
) -> Job:
    if settings.target is None:
        raise InputError("Name the column to predict: --target COL, or the setting target.")
    check_out(out)
    from bmaforest.tables.reading import table_source

    if not isinstance(file, str | os.PathLike):
        return job_from_table("a frame", file, settings, out, check=check)
    source = table_source(file, settings.reading)
    return job_from_table(source.name, source.load().for_user(), settings, out, source.place, check)


def job_from_table(
    source: str,
    frame: "pd.DataFrame",
    settings: Settings,
    out: str | Path | None,
    place: str | None = None,
    check: Check = check_training,
) -> Job:
    from bmaforest.training.intake import read_intake

    if settings.execution.dask and not (find_spec("prefect_dask") and find_spec("distributed")):
        raise missing_extra("Running on Dask", "dask")
    intake = read_intake(frame, settings)

    from bmaforest.reporting import page

    check(intake, settings)
    page.check(intake, settings)
    return Job(
        TableRecord.of(source, place, frame),
        intake,
        settings,
        Path(out).expanduser() if out else None,
    )


def demo_job(out: str | Path | None) -> Job:
    check_out(out)
    from bmaforest.datasets import simulate_loans

    settings = make_settings({"target": "BAD"})
    return job_from_table("a simulated loan book", simulate_loans(), settings, out)


def paper_job(file: str | Path | None, seed: int, out: str | Path | None) -> Job:
    from bmaforest.studies.hmeq import paper_settings
    from bmaforest.studies.hmeq import table_file as hmeq

    settings = paper_settings(seed)
    check_out(out)
    return job_from_file(file or hmeq.ensure_hmeq(DEFAULT_HMEQ), settings, out)


def check_out(out: str | Path | None) -> None:
    """Refuse a folder that the results could not be written to. Nothing is made."""
    if not out:
        return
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
