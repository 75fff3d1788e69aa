"""One model judged on one set of rows. The terminal, the summary and the report all show this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmaforest.evaluation import development
from bmaforest.evaluation.actions import ActionResults, action_results
from bmaforest.evaluation.card_edits import CardEdit, card_edits
from bmaforest.evaluation.challengers import Challengers, train_challengers
from bmaforest.evaluation.comparison import Comparison, compare_models
from bmaforest.evaluation.cutoffs import CutoffResults, cutoff_results
from bmaforest.evaluation.effects import Effects, input_effects
from bmaforest.evaluation.fairness import Fairness, fairness_results
from bmaforest.evaluation.grades import GradeResults, Moves, grade_moves, graded, graded_as_one
from bmaforest.evaluation.held_out import HeldOut, held_out, table_positions
from bmaforest.evaluation.incumbent import AgainstIncumbent, against_incumbent
from bmaforest.evaluation.measures import OF_RANKING, Measure, measures
from bmaforest.evaluation.profiles import InputProfiles, input_profiles
from bmaforest.evaluation.profit import Decided, DecisionResults, decide, decision_results
from bmaforest.evaluation.reject_inference import InferenceResults, inference_results
from bmaforest.evaluation.review import Review
from bmaforest.evaluation.screening import Candidate, screen
from bmaforest.evaluation.segments import Segment, segment_results
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.statistics.bootstrap import statistics
from bmaforest.statistics.calibration import Band
from bmaforest.statistics.grades import understated
from bmaforest.tables.schema import Target
from bmaforest.training.incumbent import describe_incumbent
from bmaforest.training.record import TrainingRun

FEWEST_NEW_ROWS = 50


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each part is worked out once, when it is first asked for, and is on `rows` unless it says.

    training: the run that made the model, if it is at hand. It adds what needs the training rows:
        challengers, the other partitions, reject inference, and refits without a proxy.
    review: in its place, what a validation knows of the table and of what it was given.
    earlier: an evaluation on the same rows, whose challengers need not be trained again.
    """

    model: Model
    rows: HeldOut
    settings: Settings
    training: TrainingRun | None = None
    review: Review | None = None
    earlier: "Evaluation | None" = None

    @property
    def target(self) -> Target:
        return self.rows.data.schema.target

    @property
    def measures(self) -> tuple[Measure, ...]:
        """The first is the headline."""
        every = measures(self.target)
        return tuple(one for one in every if one.key in OF_RANKING) if self.ranks_only else every

    @property
    def row_count(self) -> int:
        """In a validation, a row with a frequency counts as that many."""
        data = self.rows.data
        return round(data.weight.sum()) if self.review and data.schema.frequency else len(data)

    @property
    def ranks_only(self) -> bool:
        """Points and grades put rows in order, and have no probabilities to judge."""
        return self.review is not None and self.review.ranks_only

    @property
    def is_bare_score(self) -> bool:
        """`model` only repeats a column, and has no inputs or reasons to show."""
        return self.review is not None and self.review.score is not None

    @property
    def set_mean(self) -> float | None:
        """The mean probability to which the model was calibrated, in place of its table's rate."""
        return (self.model.origin.settings.get("calibration") or {}).get("mean_probability")

    @cached_property
    def challengers(self) -> Challengers:
        if self.earlier is not None:
            return self.earlier.challengers
        return train_challengers(self.training, self.rows) if self.training else Challengers()

    @cached_property
    def comparison(self) -> Comparison:
        return compare_models(self.rows, self.challengers, self.settings.seed, self.training)

    @cached_property
    def overall(self) -> Band:
        """Observed against predicted, in all the rows together."""
        return self.rows.calibration(bands=1)[0]

    @cached_property
    def bands(self) -> list[Band]:
        """The same, by tenth of the score."""
        return self.rows.calibration(bands=10)

    @cached_property
    def incumbent(self) -> AgainstIncumbent | None:
        incumbent = self.model.incumbent
        if incumbent is None and self.training is not None:
            incumbent = describe_incumbent(self.training.intake, self.settings)
        return against_incumbent(incumbent, self.rows, self.measures, self.settings.seed)

    @cached_property
    def grades(self) -> GradeResults | None:
        return graded(self.model.grades, self.rows, ranks_only=self.ranks_only)

    @property
    def jeffreys_p(self) -> float | None:
        """Of all the rows as one grade."""
        if self.ranks_only or self.target.task != "binary":
            return None
        return graded_as_one(self.rows).jeffreys_p

    @cached_property
    def moves(self) -> Moves | None:
        """Between grades, in every row of the table."""
        if (scale := self.model.grades) is None:
            return None
        rows = self.review.everyone if self.review else self.rows
        table, predicted = rows.table, rows.predicted
        if (run := self.training) is not None:
            table = run.intake.table.take(table_positions(run))
            parts = filter(None, (run.intake.data, run.intake.test))
            predicted = np.vstack([self.model.forest.predict(part.x) for part in parts])
        return grade_moves(scale, predicted[:, -1], table, rows.data.schema, self.settings.reading)

    @cached_property
    def on_new_rows(self) -> dict[str, float]:
        """The figures without the rows that the model learned from, if it knows which they are."""
        learned = self.review.learned if self.review else None
        if learned is None or learned.which is None or not learned.rows:
            return {}
        if len((new := self.rows.take(~learned.which)).data) < FEWEST_NEW_ROWS:
            return {}
        return {"rows": len(new.data), **statistics(new.data.y, new.predicted, new.weight)}

    @cached_property
    def discrimination(self) -> development.Discrimination:
        now = self.comparison.saved.figures[self.measures[0].key]
        return development.discrimination(self.model.baseline, self.rows, now)

    @cached_property
    def calibration(self) -> development.Calibration:
        if self.ranks_only:
            return development.Calibration("unknown")
        rmse = None if self.target.classes else self.comparison.saved.figures["rmse"].value
        failed = understated(self.grades.grades) if self.grades else []
        return development.calibration(self.overall, self.bands, failed, rmse)

    @cached_property
    def stability(self) -> development.Stability:
        if self.review is None:
            return development.Stability("unknown")
        return development.shifts(self.model, self.review)

    @cached_property
    def decided(self) -> Decided | None:
        """What the model's own rule does with each row."""
        return decide(self.model, self.rows)

    @cached_property
    def decisions(self) -> DecisionResults | None:
        return decision_results(self.decided, self.rows) if self.decided else None

    @cached_property
    def actions(self) -> ActionResults | None:
        return action_results(self.model, self.decided, self.rows)

    @cached_property
    def cutoffs(self) -> CutoffResults | None:
        if self.ranks_only:
            return None
        return cutoff_results(self.model.card, self.rows, self.decided, self.settings.report.profit)

    @cached_property
    def fairness(self) -> list[Fairness]:
        return fairness_results(self.model, self.rows, self.decided, self.training)

    @cached_property
    def segments(self) -> list[Segment]:
        return self._split_by(self.settings.report.segment)

    @cached_property
    def periods(self) -> list[Segment]:
        return self._split_by(self.rows.data.schema.time)

    def _split_by(self, column: str | None) -> list[Segment]:
        return segment_results(self.rows, column, self.settings.reading, self.model.protected)

    @cached_property
    def reject_inference(self) -> InferenceResults | None:
        return inference_results(self.training, self.rows) if self.training else None

    @cached_property
    def candidates(self) -> list[Candidate]:
        """On the training rows."""
        return screen(self.training.intake, self.settings, self.model) if self.training else []

    @cached_property
    def card_edits(self) -> list[CardEdit]:
        return card_edits(self.model.card, self.rows, self.training)

    @cached_property
    def effects(self) -> Effects:
        return input_effects(self.model, self.rows, self.settings.seed, self.training)

    @cached_property
    def profiles(self) -> InputProfiles:
        return input_profiles(self.model, self.rows, self.effects, self.training)


def evaluate_training(run: TrainingRun, earlier: Evaluation | None = None) -> Evaluation:
    """On the most independent rows that the run has."""
    return Evaluation(run.model, held_out(run), run.settings, run, earlier=earlier)
