"""The two ends of a diagram that users wire themselves: its rows, and its run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmaforest.diagram.fit import Fit
from bmaforest.diagram.plan import tree_count
from bmaforest.diagram.weights.branches import Branches
from bmaforest.diagram.wiring import Pending, Runner
from bmaforest.errors import InputError
from bmaforest.presets.method import Method
from bmaforest.runs.arguments import SettingsLike, TableLike, given_settings, warn_of
from bmaforest.runs.run import Run
from bmaforest.runs.training import Prepared, prepare
from bmaforest.settings import Settings, make_settings
from bmaforest.tables.dataset import Dataset
from bmaforest.training import pipeline


@dataclass(frozen=True, eq=False, repr=False)
class DataSource:
    """A table with its roles assigned and its test rows set aside, as `train` would have it."""

    prepared: Prepared

    @property
    def data(self) -> Dataset:
        """The rows to partition."""
        return self.prepared.intake.data.without_bands()

    @property
    def test(self) -> Dataset | None:
        return self.prepared.intake.test

    @property
    def settings(self) -> Settings:
        return self.prepared.settings

    def run(self, fit: Fit[Branches]) -> Run:
        """The model, summary and report of what `weigh_trees` returned."""
        if not isinstance(fit, Fit) or not isinstance(branches := fit.details, Branches):
            raise InputError(f"Give what weigh_trees returns, not {type(fit).__name__}.")
        data, held = self.data, branches.is_validation
        is_alike = branches.schema == data.schema and len(held) == len(data)
        if not is_alike or (
            held.any() and not np.array_equal(data.y[held], branches.validation_target)
        ):
            raise InputError("These trees were grown on the rows of another data source.")
        # The boxes may have been given other sizes, another weighting or another base.
        boxes = {name: getattr(branches.settings, name) for name in ("paper", "weighting", "seed")}
        if len(branches.trees) != tree_count(branches.settings) or self.settings.trees:
            boxes["trees"] = len(branches.trees)
        settings, prepared = self.settings.model_copy(update=boxes), self.prepared
        with pipeline.local_runner(settings) as runner:
            training = pipeline.train(
                runner, prepared.source, prepared.intake, settings, _Done(fit)
            )
        warn_of(fit.warnings)
        return Run.of(training)

    def __repr__(self) -> str:
        data, test = self.data, self.test
        return (
            f"<data source for {data.schema.target.name}: {len(data.schema.inputs)} inputs, "
            f"{len(data):,} rows to partition, {0 if test is None else len(test):,} test rows>"
        )


def data_source(
    table: TableLike, target: str | None = None, settings: SettingsLike = None
) -> DataSource:
    """Read and check a table for the boxes of `bmaforest.diagram`. The arguments are `train`'s."""
    chosen = make_settings(given_settings(settings), {"target": target})
    if chosen.preset != "paper":
        raise InputError(f"The boxes are preset paper's. For {chosen.preset}, use bmaforest.train.")
    if chosen.rejects.file is not None:
        raise InputError("Reject inference runs the diagram twice. Use bmaforest.train for it.")
    prepared = prepare(table, chosen)
    warn_of(prepared.intake.warnings)
    return DataSource(prepared)


@dataclass(frozen=True)
class _Done(Method[Branches]):
    fit: Fit[Branches]

    def wire(self, runner: Runner, data: Any, settings: Settings) -> Pending[Fit[Branches]]:
        return runner.start("weights", lambda: self.fit)
