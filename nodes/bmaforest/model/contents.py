"""Everything that a model file holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.model.baseline import Baseline
from bmaforest.model.card import Card
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.decision_rules import Rule
from bmaforest.model.fingerprint import fingerprint_of
from bmaforest.model.forest import Forest
from bmaforest.model.grades import Grades
from bmaforest.model.incumbent import Incumbent
from bmaforest.model.learned_rows import LearnedRows
from bmaforest.model.posterior import Posterior
from bmaforest.model.protected import ProtectedColumn
from bmaforest.model.reason_table import ReasonTable, input_names_as_reasons
from bmaforest.model.revision import Revision
from bmaforest.model.score_spread import ScoreSpread
from bmaforest.tables.schema import Schema
from bmaforest.version import __version__


@dataclass(frozen=True)
class Origin:
    """Where a model came from. `settings` is a record, and is never validated again."""

    preset: str
    weighting: str
    rows: int
    data_digest: str
    settings: dict[str, Any] = field(default_factory=dict)
    version: str = __version__
    mlflow_run_id: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """Every field but the forests and the posterior is stored under its name in the file's JSON."""

    schema: Schema
    forest: Forest
    origin: Origin
    baseline: Baseline | None = None
    posterior: Posterior | None = None
    card: Card | None = None
    reasons: ReasonTable | None = None
    decisions: Decisions | None = None
    amount_forest: Forest | None = None
    protected: tuple[ProtectedColumn, ...] = ()
    incumbent: Incumbent | None = None
    grades: Grades | None = None
    rules: tuple[Rule, ...] = ()
    training_scores: ScoreSpread | None = None
    revisions: tuple[Revision, ...] = ()
    learned_rows: LearnedRows | None = None

    @cached_property
    def inputs_used(self) -> Integers:
        """Positions in `schema.inputs` of the columns on which the prediction depends."""
        features = self.schema.features
        sources = [features[index].source for index in self.forest.features_used]
        for characteristic in self.card.characteristics if self.card else ():
            sources += characteristic.inputs
        read = set(self.schema.derived.feeding(self.schema.derived.formula))
        sources += [at for at, column in enumerate(self.schema.inputs) if column.name in read]
        return np.unique(np.array(sources, dtype=np.intp))

    @cached_property
    def inputs_needed(self) -> Integers:
        """The same, with those that only predict an amount."""
        features = self.amount_forest.features_used if self.amount_forest else ()
        sources = [self.schema.features[index].source for index in features]
        return np.union1d(self.inputs_used, np.array(sources, dtype=np.intp))

    @property
    def columns_needed(self) -> list[str]:
        """The names of all the columns without which a table cannot be scored."""
        amounts = self.decisions.amounts if self.decisions else ()
        inputs = [self.schema.inputs[source] for source in self.inputs_needed]
        inputs += [amount.column for amount in amounts if not amount.is_predicted]
        by_rules = (name for rule in self.rules for name in rule.columns)
        return self.schema.derived.feeding([*(column.name for column in inputs), *by_rules])

    @cached_property
    def reason_table(self) -> ReasonTable:
        return self.reasons or input_names_as_reasons(self.schema, self.inputs_used)

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of all that decides a score. Two runs that give the same model share it."""
        return fingerprint_of(self)
