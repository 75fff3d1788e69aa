"""One model judged on one set of rows. The terminal, the summary and the report all show this."""

from dataclasses import dataclass
from functools import cached_property

from bmaforest.evaluation.challengers import Challengers, train_challengers
from bmaforest.evaluation.comparison import Comparison, compare_models
from bmaforest.evaluation.cutoffs import CutoffResults, cutoff_results
from bmaforest.evaluation.effects import Effects, input_effects
from bmaforest.evaluation.fairness import Fairness, fairness_results
from bmaforest.evaluation.held_out import HeldOut, held_out
from bmaforest.evaluation.incumbent import AgainstIncumbent, against_incumbent
from bmaforest.evaluation.measures import Measure, measures
from bmaforest.evaluation.profiles import InputProfiles, input_profiles
from bmaforest.evaluation.profit import Decided, DecisionResults, decide, decision_results
from bmaforest.evaluation.reject_inference import InferenceResults, inference_results
from bmaforest.evaluation.screening import Candidate, screen
from bmaforest.evaluation.segments import Segment, segment_results
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.statistics.calibration import Band
from bmaforest.tables.schema import Target
from bmaforest.training.record import TrainingRun


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each part is worked out once, when it is first asked for, and is on `rows` unless it says.

    training: the run that made the model, if it is at hand. It adds what needs the training rows:
        challengers, the other partitions, reject inference, and refits without a proxy.
    earlier: an evaluation on the same rows, whose challengers need not be trained again.
    """

    model: Model
    rows: HeldOut
    settings: Settings
    training: TrainingRun | None = None
    earlier: "Evaluation | None" = None

    @property
    def target(self) -> Target:
        return self.rows.data.schema.target

    @property
    def measures(self) -> tuple[Measure, ...]:
        """The first is the headline."""
        return measures(self.target)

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
        return against_incumbent(self.model.incumbent, self.rows, self.settings.seed)

    @cached_property
    def decided(self) -> Decided | None:
        """What the model's own rule does with each row."""
        return decide(self.model, self.rows)

    @cached_property
    def decisions(self) -> DecisionResults | None:
        return self.decided and decision_results(self.decided, self.rows)

    @cached_property
    def cutoffs(self) -> CutoffResults | None:
        return cutoff_results(self.model.card, self.rows, self.decided, self.settings.report.profit)

    @cached_property
    def fairness(self) -> list[Fairness]:
        return fairness_results(self.model, self.rows, self.decided, self.training)

    @cached_property
    def segments(self) -> list[Segment]:
        return segment_results(self.rows, self.settings, self.model.protected)

    @cached_property
    def reject_inference(self) -> InferenceResults | None:
        return self.training and inference_results(self.training, self.rows)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """On the training rows."""
        return screen(self.training.intake, self.settings, self.model) if self.training else []

    @cached_property
    def effects(self) -> Effects:
        return input_effects(self.model, self.rows, self.settings.seed, self.training)

    @cached_property
    def profiles(self) -> InputProfiles:
        return input_profiles(self.model, self.rows, self.effects, self.training)


def evaluate_training(run: TrainingRun, earlier: Evaluation | None = None) -> Evaluation:
    """On the most independent rows that the run has."""
    return Evaluation(run.model, held_out(run), run.settings, run, earlier)
