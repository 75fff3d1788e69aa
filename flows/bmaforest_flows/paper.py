"""The flow that reproduces du Toit and de Waal's tables."""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from bmaforest.studies.hmeq.repeats import start_repeats
from bmaforest.studies.hmeq.tables import paper_tables, tables_section, why_weighting_mattered
from bmaforest_flows.pipeline.forms import Place, TableOrPlace, form_flow
from bmaforest_flows.pipeline.jobs import MAX_REPEATS, Job, paper_job
from bmaforest_flows.pipeline.summary_text import tell_tables
from bmaforest_flows.pipeline.training import Trained, publish_run, train_one
from bmaforest_flows.running.runner import OnTask, PrefectRunner
from bmaforest_flows.tracking.runs import Tracker

TABLES_FILE = "tables.txt"


@form_flow
def paper(
    file: TableOrPlace | None = None,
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
    return publish_run(job, "paper", "paper", partial(_with_tables, job, repeats), on_task)


def _with_tables(job: Job, repeats: int, runner: PrefectRunner, tracker: Tracker) -> Trained:
    trained = train_one(job, runner, tracker)
    tables, finding = paper_tables(trained.training), why_weighting_mattered(trained.training)
    if repeats:
        frame = runner.start("data for repeats", pd.DataFrame.copy, job.prepared.intake.frame)
        tables += start_repeats(runner, frame, job.settings, repeats).result()
    fields = {"tables": [asdict(table) for table in tables], "finding": finding}
    texts = {TABLES_FILE: f"{tell_tables(fields)}\n"}
    return replace(trained, fields=fields, opening=tables_section(tables, finding), texts=texts)
