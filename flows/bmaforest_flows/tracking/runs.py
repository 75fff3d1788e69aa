"""An MLflow run that belongs to the running flow, with links both ways.

Everything goes through a client and a run's id, since MLflow's active run is per thread.
"""

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from prefect.artifacts import create_link_artifact, create_table_artifact
from prefect.runtime import flow_run
from prefect.settings import Settings

from bmaforest_flows.running.errors import RunError, brief
from bmaforest_flows.running.prefect_internals import current_pages
from bmaforest_flows.running.versions import package_versions
from bmaforest_flows.tracking.abandoned import close_abandoned, held_open
from bmaforest_flows.tracking.addresses import last_addresses
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.store import Store, open_store, store_errors

# The least that MLflow's stores allow a parameter or a tag.
MAX_VALUE_LENGTH = 5000
NOTE, PREFECT_PAGE, MLFLOW_LINK = "mlflow.note.content", "prefect.flow_run_url", "mlflow-run"
PARENT, FINGERPRINT_TAG = "mlflow.parentRunId", "bmaforest.model_fingerprint"
# From the best to the worst.
STATUS_COLOURS = {"ok": "#2e7d32", "warning": "#ef8c00", "breach": "#c62828"}


class Tracker:
    """One open run. Names of parameters and metrics must hold no user's text."""

    def __init__(self, store: Store, experiment_id: str, name: str, tags: dict[str, str]) -> None:
        self.store, self.experiment_id = store, experiment_id
        with store_errors(store.uri):
            run = store.client.create_run(experiment_id, tags=tags, run_name=name[:200])
        self.run_id: str = run.info.run_id
        self._dataset: tuple[str, ...] = ()

    @property
    def url(self) -> str:
        return self.store.page(self.experiment_id, self.run_id)

    @property
    def model_uri(self) -> str:
        """For the commands, `bmaforest.load` and `mlflow.pyfunc` alike, once a model is logged."""
        return f"runs:/{self.run_id}/model"

    def log_params(self, values: Mapping[str, Any]) -> None:
        self._log(params=[Param(name, _as_text(value)) for name, value in values.items()])

    def set_tags(self, values: Mapping[str, Any]) -> None:
        self._log(tags=[RunTag(name, _as_text(value)) for name, value in values.items()])

    def log_metrics(self, values: Mapping[str, float | None], model_id: str | None = None) -> None:
        """Figures that could not be computed are left out."""
        self.log_series({name: [value] for name, value in values.items()}, 0, model_id)

    def log_series(
        self,
        series: Mapping[str, Iterable[float | None]],
        first_step: int = 0,
        model_id: str | None = None,
    ) -> None:
        now = int(time.time() * 1000)
        self._log(
            metrics=[
                Metric(name, float(value), now, step, model_id, *self._dataset if model_id else ())
                for name, values in series.items()
                for step, value in enumerate(values, first_step)
                if value is not None and math.isfinite(value)
            ]
        )

    def log_table(self, table: TableRecord, context: str = "training") -> None:
        """`context` says what the table was for. A model's metrics are tied to the first table."""
        kind = "local" if table.place else "code"
        source: object = {"uri": table.place} if table.place else {"tags": {}}
        profile = json.dumps({"num_rows": table.rows, "num_elements": table.cells})
        dataset = Dataset(table.name[:500], table.digest, kind, json.dumps(source), profile=profile)
        self._dataset = self._dataset or (dataset.name, dataset.digest)
        used = DatasetInput(dataset, [InputTag("mlflow.data.context", context)])
        with store_errors(self.store.uri):
            try:
                self.store.client.log_inputs(self.run_id, [used])
            except MlflowException as error:
                if "IntegrityError" not in error.message:
                    raise
                # Another run recorded this table between MLflow's looking for it and adding it.
                self.store.client.log_inputs(self.run_id, [used])

    def rename(self, name: str) -> None:
        """The start of the run's id tells apart runs that are otherwise named alike."""
        self.set_tags({"mlflow.runName": f"{name[:200]} ({self.run_id[:6]})"})

    def show_status(self, status: str, name: str) -> None:
        """In the list of runs: by colour, and in front of the name."""
        self.set_tags({"bmaforest.status": status, "mlflow.runColor": STATUS_COLOURS[status]})
        self.rename(f"{status.upper()}: {name}")

    def describe(self, lines: Sequence[str]) -> None:
        """The text at the top of the run's page, after the link to Prefect."""
        link = f"[This run in Prefect]({_prefect_page()})"
        self.set_tags({NOTE: "\n\n".join([link, *map(as_markdown, lines)])})

    def log_folder(self, folder: Path) -> None:
        with store_errors(self.store.uri):
            self.store.client.log_artifacts(self.run_id, str(folder))

    def post_table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Show a table on the run's page in Prefect. `title` is Markdown: no user's text."""
        table = [{name: str(cell) for name, cell in zip(header, row, strict=True)} for row in rows]
        create_table_artifact(table, "-".join(re.findall("[a-z0-9]+", title.lower())), title)

    @contextmanager
    def child(self, name: str) -> Iterator["Tracker"]:
        child = Tracker(self.store, self.experiment_id, name, {PARENT: self.run_id})
        with child.closed_truthfully():
            yield child

    @contextmanager
    def closed_truthfully(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # The first fault is the one to report, even if the store has gone as well.
            with suppress(RunError):
                if isinstance(error, Exception):
                    self.set_tags({"bmaforest.error": str(error)})
                self._close("FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self._close("FINISHED")

    def _close(self, status: str) -> None:
        with store_errors(self.store.uri):
            self.store.client.set_terminated(self.run_id, status)

    def _log(self, **batch: Any) -> None:
        with store_errors(self.store.uri):
            self.store.client.log_batch(self.run_id, **batch)


@contextmanager
def tracked_run(name: str, kind: str) -> Iterator[Tracker]:
    """For use inside a flow. The run ends as FINISHED, FAILED or, if interrupted, KILLED.

    It is nested under the MLflow run that the caller has active, if there is one.
    """
    store = open_store()
    with store_errors(store.uri):
        experiment_id = store.experiment_id()
        close_abandoned(store)
    tags = {
        "bmaforest.kind": kind,
        "prefect.flow_run_id": str(flow_run.id),
        PREFECT_PAGE: _prefect_page(),
        "mlflow.source.name": f"bmaforest {kind}",
        **{f"version.{package}": version for package, version in package_versions().items()},
    }
    if active := mlflow.active_run():
        tags[PARENT] = active.info.run_id
    tracker = Tracker(store, experiment_id, name, tags)
    with ExitStack() as stack:
        stack.enter_context(held_open(tracker.run_id))
        stack.enter_context(tracker.closed_truthfully())
        tracker.rename(name)
        tracker.describe([])
        create_link_artifact(tracker.url, "This run in MLflow", key=MLFLOW_LINK)
        yield tracker


def as_markdown(text: str) -> str:
    """Users' text stays text: what Markdown or HTML would act on becomes a character reference."""
    return re.sub(r"[][<>&*_`~#|!:@\\]|(?<=www)\.", lambda sign: f"&#{ord(sign[0])};", brief(text))


def _prefect_page() -> str:
    """A command's own server will be gone, but `bmaforest ui` opens the same database."""
    # Fresh settings hold only what the user configured.
    site = (Settings().ui_url or last_addresses().prefect).rstrip("/")
    return f"{current_pages(site)}/runs/flow-run/{flow_run.id}"


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text[:MAX_VALUE_LENGTH]
