"""A model with its evaluation, and the files that show it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from markupsafe import Markup

from bmaforest.diagram.weights.branches import Branches
from bmaforest.diagram.weights.weighing import OwnWeighting, reweighting, weigh_branches
from bmaforest.errors import InputError
from bmaforest.evaluation.evaluation import Evaluation, evaluate_training
from bmaforest.evaluation.preset_comparison import PresetComparison
from bmaforest.evaluation.review import Review
from bmaforest.reporting.methods import method_files
from bmaforest.reporting.notebook import run_view
from bmaforest.reporting.page import write_report
from bmaforest.reporting.preset_section import preset_section, preset_summary
from bmaforest.reporting.sample_sections import INPUTS_FILE, inputs_table
from bmaforest.reporting.summary import summary_of
from bmaforest.scoring.model import Model
from bmaforest.settings.layers import changed_settings
from bmaforest.settings.presets import WeightingName
from bmaforest.tables.atomic_files import replacing
from bmaforest.tables.writing import write_chunks
from bmaforest.training.pipeline import with_fit
from bmaforest.training.record import TrainingRun

MODEL_FILE, SUMMARY_FILE, REPORT_FILE = "model.bmaf", "summary.json", "report.html"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `bmaforest.train` and `bmaforest.validate` return.

    Its figures are worked out when they are first asked for.
    presets: the comparison from which its model was chosen, if there was one.
    """

    evaluation: Evaluation
    presets: PresetComparison | None = None

    @classmethod
    def of(cls, training: TrainingRun, presets: PresetComparison | None = None) -> "Run":
        return cls(evaluate_training(training), presets)

    @property
    def model(self) -> Model:
        if (review := self.evaluation.review) is None:
            return self.evaluation.model
        if review.model is None:
            raise InputError("This run judged a column of scores, and has no model.")
        return review.model

    @property
    def review(self) -> Review:
        """The record of what was validated, and on which table."""
        if self.evaluation.review is None:
            raise InputError("This run trained its model. Use bmaforest.validate.")
        return self.evaluation.review

    @property
    def training(self) -> TrainingRun:
        """The record of how the model was trained."""
        if self.evaluation.training is None:
            raise InputError("A validation trains nothing. Use bmaforest.train.")
        return self.evaluation.training

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        return summary_of(self.evaluation) | (preset_summary(self.presets) if self.presets else {})

    def report(self, path: str | os.PathLike[str], opening: Markup | None = None) -> Path:
        """Write the report as one HTML file. `opening` goes before all else on the page."""
        path = Path(path).expanduser()
        if opening is None and self.presets:
            opening = preset_section(self.presets)
        write_report(self.evaluation, path, opening)
        return path

    def write(
        self,
        folder: str | os.PathLike[str],
        extra_summary: Mapping[str, Any] | None = None,
        opening: Markup | None = None,
    ) -> None:
        """Write the summary and the report into a folder, and a trained model with its files."""
        folder, files = Path(folder).expanduser(), dict[str, bytes]()
        if self.evaluation.training is not None:
            self.model.save(folder / MODEL_FILE)
            write_chunks([inputs_table(self.evaluation)], folder / INPUTS_FILE)
            files = method_files(self.evaluation)
        summary = {**self.summary, **(extra_summary or {})}
        text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        files[SUMMARY_FILE] = f"{text}\n".encode(errors="backslashreplace")
        for name, content in files.items():
            with replacing(folder / name) as scratch:
                scratch.write_bytes(content)
        self.report(folder / REPORT_FILE, opening)

    @property
    def branches(self) -> Branches:
        """Preset paper's trees and surrogates, with their figures in `table`."""
        if not isinstance(details := self.training.fit.details, Branches):
            raise InputError(
                f"Only preset paper has branches that can be weighted anew, and this run is of "
                f"{self.training.settings.preset}."
            )
        return details

    def reweight(
        self,
        weighting: WeightingName | OwnWeighting | None = None,
        *,
        base: float | Literal["auto"] | None = None,
    ) -> "Run":
        """A new run with the same trees, weighted otherwise. Nothing is grown or trained again.

        weighting: a name, or a function from the `branches` to a weight for each tree.
        base: of a weighting by SBC. Given alone, it also chooses such a weighting.
        """
        branches, training = self.branches, self.training
        changes = reweighting(branches, weighting, base)
        branches = replace(branches, settings=changed_settings(branches.settings, changes))
        fit = weigh_branches(branches, weighting if callable(weighting) else None)
        settings = changed_settings(training.settings, changes)
        return self.with_training(with_fit(training, fit, settings))

    def _repr_html_(self) -> str:
        return run_view(self.evaluation)

    def with_training(self, training: TrainingRun) -> "Run":
        """Another model of the same rows, judged against the same challengers."""
        return Run(evaluate_training(training, earlier=self.evaluation))

    def __repr__(self) -> str:
        rows = self.evaluation.rows
        review = self.evaluation.review
        subject = f"the score {review.score.name}" if review and review.score else repr(self.model)
        return f"<bmaforest run of {subject}, judged on {len(rows.data):,} {rows.kind} rows>"
