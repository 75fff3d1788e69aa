"""What a trained model gets around its probability: the record of its spread, grades and rules."""

from dataclasses import replace

from bmaforest.diagram.fit import Fit
from bmaforest.diagram.scoring import Scoring
from bmaforest.errors import InputError
from bmaforest.model.decision_rules import Rule
from bmaforest.model.score_spread import ScoreSpread
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.settings.presets import preset_of
from bmaforest.tables.derivation import sources_of
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Schema
from bmaforest.training.calibration import check_calibration, require_two_classes
from bmaforest.training.decision_rules import accepting_the_rest, rules_of
from bmaforest.training.grades import grade_names, grades_of
from bmaforest.training.raw_baseline import with_raw_baseline


def check_policy(intake: Intake, settings: Settings) -> None:
    """Refuse before training what can be refused without a model."""
    schema = intake.data.schema
    check_calibration(schema.target, settings)
    if settings.grades.is_given:
        require_two_classes(schema.target, "grades")
    schema, rules = _rules(schema, intake, settings)
    for test in (further for further in intake.further_tables if further.kind == "test"):
        for rule in rules:
            for name in schema.derived.feeding(rule.columns):
                if test.table.column(name) is None:
                    raise InputError(
                        f"--test lacks {quoted(name)}, which the rule {quoted(rule.name)} needs. "
                        "Add the column."
                    )


def with_policy(
    model: Model, fit: Fit, scoring: Scoring, intake: Intake, settings: Settings
) -> Model:
    if model.schema.target.task == "binary":
        model = _with_grades_and_rules(model, fit, scoring, intake, settings)
    if {column.name for column in model.schema.inputs}.issuperset(model.columns_needed):
        return model
    return with_raw_baseline(model, intake.table.take(~intake.is_test))


def _with_grades_and_rules(
    model: Model, fit: Fit, scoring: Scoring, intake: Intake, settings: Settings
) -> Model:
    own = slice(len(intake.data))
    # Trees that were grown on bags know their own rows, and score them further apart than new ones.
    like_fresh_rows = fit.out_of_bag is None or fit.out_of_bag_by != "bags"
    probability = scoring.predictions[fit.weighting][own, -1]
    spread = ScoreSpread.of(probability, scoring.weight[own], like_fresh_rows)
    schema, rules = _rules(model.schema, intake, settings)
    return replace(
        model,
        schema=schema,
        training_scores=spread,
        grades=grades_of(settings.grades, spread),
        rules=rules,
        decisions=accepting_the_rest(model.decisions, schema.target) if rules else model.decisions,
    )


def _rules(schema: Schema, intake: Intake, settings: Settings) -> tuple[Schema, tuple[Rule, ...]]:
    return rules_of(
        schema,
        settings,
        list(map(str, intake.frame.columns)),
        lambda names, *_: sources_of(intake.table, names, settings),
        has_points=preset_of(settings).gives_points,
        grades=grade_names(settings.grades),
    )
