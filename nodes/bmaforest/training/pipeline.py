"""From rows to a model, by whichever method the settings name and with whichever runner."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from bmaforest.diagram.fit import Fit
from bmaforest.diagram.scoring import corrected
from bmaforest.diagram.wiring import Runner, worker_count
from bmaforest.errors import InputError
from bmaforest.model.contents import Origin
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.forest import Forest
from bmaforest.model.learned_rows import remember_rows
from bmaforest.presets.method import Method
from bmaforest.presets.registry import method_of
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.settings.presets import preset_of
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import quoted
from bmaforest.training.baseline import freeze_baseline
from bmaforest.training.cutoff_and_profit import amount_task, plan_decisions, with_cutoff
from bmaforest.training.incumbent import describe_incumbent, with_incumbent
from bmaforest.training.own_rows import learned_rows, on_own_rows, scored
from bmaforest.training.policy import check_policy, with_policy
from bmaforest.training.protected import protected_columns
from bmaforest.training.reasons import check_wording, reason_table
from bmaforest.training.record import Inference, TrainingRun
from bmaforest.training.rejects import SecondPass, assumption, augmented, infer
from bmaforest.training.threads import ThreadRunner
from bmaforest.training.unused_levels import without_unused_levels


def check(data: Dataset, settings: Settings) -> None:
    """Refuse at once what the preset cannot do, before anything is started for it."""
    method_of(settings).check(data, settings)
    check_wording(data.schema, settings)
    for column in data.schema.inputs:
        is_ranked = column.best_codes or column.worst_codes
        if is_ranked and not column.stand_ins and not preset_of(settings).gives_points:
            raise InputError(
                f"Column {quoted(column.name)} has a ranked code, which a forest can keep in place "
                "only in a monotone input of numbers. Set its monotone, or list the code under "
                "special_codes."
            )


def check_intake(intake: Intake, settings: Settings) -> None:
    """The same, with the settings that name further columns of the table."""
    check(intake.data, settings)
    _planned_decisions(intake, settings)
    check_policy(intake, settings)
    protected_columns(intake, settings)
    describe_incumbent(intake, settings)


def fit_here(data: Dataset, settings: Settings) -> Fit:
    """Run the preset on this process's threads."""
    check(data, settings)
    with local_runner(settings) as runner:
        method = method_of(settings)
        return method.wire(runner, method.offered(data), settings).result()


def train(
    runner: Runner,
    source: str,
    intake: Intake,
    settings: Settings,
    method: Method[Any] | None = None,
) -> TrainingRun:
    """The whole diagram, scoring included. Default `method`: the preset's own."""
    assert (settings.rejects.file is None) == (intake.rejects is None), "use read_intake"
    method, positions = method or method_of(settings), learned_rows(intake.data, settings)
    learned = _learned(intake, settings)
    data = runner.start("data", _as_it_is, method.offered(learned))
    pending_fit, inference = method.wire(runner, data, settings), None
    if intake.rejects is not None:
        rows, own, inference = with_rejects(pending_fit.result(), intake, settings)
        intake = replace(intake, notes=(*intake.notes, assumption(inference, settings)))
        again = SecondPass(runner, rows.digest)
        pending_fit = method.wire(again, again.start("data", _as_it_is, method.offered(rows)), own)
    everything = data if method.offered(learned) is intake.data else intake.data
    fit, scoring = runner.start(
        "scoring", scored, pending_fit, everything, positions, intake.test, settings
    ).result()
    model = _whole_model(fit, intake, inference, _amount_forest(runner, intake, settings), settings)
    model = with_policy(model, fit, scoring, intake, settings)
    return TrainingRun(source, settings, intake, fit, scoring, model, positions, inference)


def with_rejects(
    first: Fit, intake: Intake, settings: Settings
) -> tuple[Dataset, Settings, Inference]:
    """The rows and the settings of the final fit, from the fit to the accepted applicants."""
    assert intake.rejects is not None
    on_table = on_own_rows(first, intake.data, learned_rows(intake.data, settings), settings)
    before, learned = (
        assemble(on_table, intake.data, intake.test, settings),
        _learned(intake, settings),
    )
    inference = infer(before, first.out_of_bag, learned, intake, intake.rejects, settings)
    # The first fit's validation rows stay, so that no inferred outcome validates.
    return *augmented(replace(learned, validates=first.validation), inference, settings), inference


def _learned(intake: Intake, settings: Settings) -> Dataset:
    if (positions := learned_rows(intake.data, settings)) is None:
        return intake.data
    return replace(intake.data.take(positions), validates=None)


def with_fit(run: TrainingRun, fit: Fit, settings: Settings) -> TrainingRun:
    """The run with another fit to the same rows, such as its trees weighted otherwise."""
    intake = run.intake
    with single_threaded_blas():
        fit, scoring = scored(fit, intake.data, run.learned, intake.test, settings)
        model = _whole_model(fit, intake, run.inference, run.model.amount_forest, settings)
    model = with_policy(model, fit, scoring, intake, settings)
    return replace(run, settings=settings, fit=fit, scoring=scoring, model=model)


def train_here(source: str, intake: Intake, settings: Settings) -> TrainingRun:
    check_intake(intake, settings)
    with local_runner(settings) as runner:
        return train(runner, source, intake, settings)


def assemble(
    fit: Fit,
    data: Dataset,
    test: Dataset | None,
    settings: Settings,
    inference: Inference | None = None,
) -> Model:
    """The chosen forest with all that a model file carries beside it."""
    forest = corrected(fit.forest, data, settings)
    origin = Origin(
        preset=settings.preset,
        weighting=fit.weighting,
        rows=len(data),
        data_digest=data.digest,
        settings=settings.model_dump(mode="json", exclude={"execution"}),
    )
    rejects, share = (inference.rejects, inference.share) if inference else (None, 0.0)
    baseline = freeze_baseline(forest, fit, data, test, rejects, share)
    model = Model(data.schema, forest, origin, baseline, fit.posterior, fit.card)
    return replace(model, reasons=reason_table(model, data, settings))


def _whole_model(
    fit: Fit,
    intake: Intake,
    inference: Inference | None,
    amounts: Forest | None,
    settings: Settings,
) -> Model:
    model = assemble(fit, intake.data, intake.test, settings, inference)
    if (planned := _planned_decisions(intake, settings)) is not None:
        decisions = with_cutoff(planned, model, fit, intake.data, settings)
        model = replace(model, decisions=decisions, amount_forest=amounts)
    positions = learned_rows(intake.data, settings)
    learned = intake.data if positions is None else intake.data.take(positions)
    model = replace(model, learned_rows=remember_rows(learned, model.inputs_used))
    model = replace(model, protected=protected_columns(intake, settings))
    return without_unused_levels(with_incumbent(model, intake, settings), intake.data)


def _planned_decisions(intake: Intake, settings: Settings) -> Decisions | None:
    if not settings.decisions.is_given:
        return None
    return plan_decisions(intake.data, intake.table.take(~intake.is_test), settings)


def _amount_forest(runner: Runner, intake: Intake, settings: Settings) -> Forest | None:
    if not settings.decisions.predict or not (planned := _planned_decisions(intake, settings)):
        return None
    task = amount_task(planned, intake.data, intake.table.take(~intake.is_test), settings)
    return runner.start("amount model", fit_here, *task).result().forest if task else None


@contextmanager
def local_runner(settings: Settings) -> Iterator[Runner]:
    with single_threaded_blas(), ThreadRunner(worker_count(settings.execution)) as runner:
        yield runner


def single_threaded_blas() -> threadpool_limits:
    """For any process that runs nodes: threaded sums would round by the number of cores."""
    return threadpool_limits(limits=1, user_api="blas")


def _as_it_is(data: Dataset) -> Dataset:
    """As a node's result, the table travels to each remote worker once."""
    return data
