"""The flow that reproduces du Toit and de Waal's tables."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from bmaforest.studies.hmeq.repeats import start_repeats
from bmaforest.studies.hmeq.tables import paper_tables
from bmaforest.training.record import TrainingRun
from bmaforest_flows.pipeline.forms import Place, form_flow
from bmaforest_flows.pipeline.jobs import MAX_REPEATS, Job, paper_job
from bmaforest_flows.pipeline.summary_text import tell_tables
from bmaforest_flows.pipeline.train_and_publish import train_and_publish
from bmaforest_flows.running.runner import OnTask, PrefectRunner

TABLES_FILE = "tables.txt"


@form_flow
def paper(
    file: Place | None = None,
    *,
    seed: Annotated[int, Field(ge=0)] = 0,
    repeats: Annotated[int, Field(ge=0, le=MAX_REPEATS)] = 0,
    out: Place | None = None,
) -> dict[str, Any]:
    """Reproduce du Toit and de Waal's tables on HMEQ, beside the published figures.

    Args:
        file: A copy of HMEQ. Default: data/hmeq.csv, which is downloaded if it is absent.
        seed: Seed of every random choice.
        repeats: Also run this many seeds, and show the spread of the results.
        out: Folder for copies of the model, the summary, the report and the tables.
    """
    return reproduce(paper_job(file, seed, out), repeats)


def reproduce(job: Job, repeats: int, on_task: OnTask | None = None) -> dict[str, Any]:
    return train_and_publish(job, "paper", partial(_tables, repeats), on_task)


def _tables(repeats: int, runner: PrefectRunner, run: TrainingRun, folder: Path) -> dict[str, Any]:
    tables = paper_tables(run)
    if repeats:
        frame = runner.start("data for repeats", pd.DataFrame.copy, run.intake.frame)
        tables += start_repeats(runner, frame, run.settings, repeats).result()
    plain = [asdict(table) for table in tables]
    (folder / TABLES_FILE).write_text(f"{tell_tables(plain)}\n", encoding="utf-8")
    return {"tables": plain}
