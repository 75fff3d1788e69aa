"""A model made from another by changing what surrounds its ranking. Nothing is trained."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice, product
from typing import Any, Literal

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.expressions import names_in, parse
from bmaforest.model.baseline_bins import watched_scores
from bmaforest.model.calibration import Calibration, recalibrated
from bmaforest.model.card_overrides import with_overrides
from bmaforest.model.changes import changes_between
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.integrity import check_contents
from bmaforest.model.revision import Change, Revision
from bmaforest.model.score_spread import ScoreSpread, log_odds_of
from bmaforest.scoring.broken_feeds import broken_inputs
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings, make_settings
from bmaforest.settings.decisions import RuleSettings
from bmaforest.settings.presets import PRESETS
from bmaforest.settings.revising import CUTOFFS, merged_record, revisable
from bmaforest.settings.tables import Level
from bmaforest.statistics.stability import ranges
from bmaforest.tables.cells.numerals import NULL_KEYS
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.derivation import sources_of
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.schema import Input, level_key
from bmaforest.tables.table import Table
from bmaforest.training.calibration import require_two_classes, to_mean, to_outcomes
from bmaforest.training.cutoff_and_profit import plan_decisions, share_cutoff
from bmaforest.training.decision_rules import Types, accepting_the_rest, is_score_name, rules_of
from bmaforest.training.grades import grades_of
from bmaforest.training.later_rows import LaterRows, read_rows
from bmaforest.training.raw_baseline import with_raw_baseline
from bmaforest.training.reasons import reworded
from bmaforest.version import __version__

# An override that moves more rows than this would by itself look like a drift of the score.
_FEW_ROWS = 0.05
_LEVELS: dict[str, Level] = {"number": "interval", "text": "nominal", "date": "date"}
_MOST_TRIALS = 3**5


def revised(
    parent: Model, given: Mapping[str, Any], table: Table | None, table_name: str | None = None
) -> Model:
    """`given` is nested as a settings file. What it leaves out stays as it is in the parent."""
    asked = revisable(
        given, {**parent.origin.settings, "target": parent.schema.target.name}, bool(parent.card)
    )
    record = merged_record(parent.origin.settings, asked)
    kept = {
        name: record[name]
        for name in record.keys() & {"protected", "columns", "reasons", "decisions"}
    }
    settings = make_settings({"preset": "scorecard" if parent.card else None}, kept, asked)
    rows = None if table is None else _read(parent, table, settings)
    work = _Work(asked, settings, rows)

    model = work.with_overrides(_with_meaning(parent, settings))
    model = work.with_rules(work.with_decisions(work.with_grades(work.calibrated(model))))
    if asked.keys() & {"reasons", "columns"}:
        for name in asked.get("columns", ()):
            Names(column.name for column in model.schema.inputs).require(name, "[columns]")
        data = None if rows is None else rows.data
        model = replace(model, reasons=reworded(model, settings, asked.get("reasons", ()), data))
    if rows is not None:
        model = with_raw_baseline(model, rows.table)
    origin = replace(parent.origin, settings=record, version=__version__, mlflow_run_id=None)
    model = replace(model, origin=origin)
    if not (changes := changes_between(parent, model)):
        raise InputError("These settings change nothing in the model, so no new one was made.")
    if rows is not None and settings.calibration.is_given:
        data = rows.data
        before, after = (
            np.average(_event(it, data), weights=data.weight) for it in (parent, model)
        )
        changes += (Change("Mean probability of the rows given", f"{before:.4%}", f"{after:.4%}"),)
    revision = Revision(parent.fingerprint, changes, parent.origin.mlflow_run_id, table_name)
    check_contents(model := replace(model, revisions=(*parent.revisions, revision)))
    return model


def _read(model: Model, table: Table, settings: Settings) -> LaterRows:
    try:
        needs_outcomes = settings.calibration.refit
        rows = read_rows(model.schema, table, model.inputs_needed, has_outcomes=needs_outcomes)
    except InputError as error:
        raise InputError(f"--data: {error}") from error
    check = model.scorer.check
    for source, breakage in broken_inputs(check, check(rows.encoded).counts()).items():
        name = quoted(model.schema.inputs[source].name)
        raise InputError(f"--data looks broken: {name} {breakage.words}. Mend the table.")
    return rows


def _with_meaning(model: Model, settings: Settings) -> Model:
    """A model that does not know whether its event is wanted may be told."""
    target, stated = model.schema.target, settings.event_is
    known = target.event_is
    if model.card is not None:
        is_wanted = model.card.scaling.favours_event != model.card.more_is_worse
        known = "wanted" if is_wanted else "unwanted"
    if stated and known and stated != known:
        raise InputError(f"The model was made for an event that is {known}. Train it again.")
    if not stated:
        return model
    return replace(model, schema=replace(model.schema, target=replace(target, event_is=stated)))


@dataclass(frozen=True, eq=False)
class _Work:
    """asked: the settings that were given. settings: those, over the parent's."""

    asked: Mapping[str, Any]
    settings: Settings
    rows: LaterRows | None

    def with_overrides(self, model: Model) -> Model:
        if not (overrides := self.settings.scorecard.overrides):
            return model
        changed = with_overrides(model, overrides)
        if (baseline := model.baseline) is None or not (model.card and changed.card):
            return changed
        if self.rows is not None:
            data, (bins,) = self.rows.data, baseline.scores
            before, after = (_score_shares(one, data, bins.edges) for one in (model, changed))
            shares = np.maximum(np.add(bins.shares, after - before), 0)
            bins = replace(bins, shares=tuple((shares / shares.sum()).tolist()))
            baseline = replace(baseline, scores=(bins,))
        else:
            moved = sum(
                old.share
                for pair in zip(
                    model.card.characteristics, changed.card.characteristics, strict=True
                )
                for old, new in zip(pair[0].attributes, pair[1].attributes, strict=True)
                if old.points != new.points
            )
            baseline = replace(baseline, scatters=baseline.scatters or moved > _FEW_ROWS)
        return replace(changed, baseline=baseline, training_scores=None)

    def calibrated(self, model: Model) -> Model:
        if not (wanted := self.settings.calibration).is_given:
            return model
        require_two_classes(model.schema.target, "calibration")
        move = Calibration(0.0)
        if wanted.refit:
            data = self._data("calibration.refit")
            move = to_outcomes(log_odds_of(_event(model, data)), data.y, data.weight)
        if wanted.mean_probability is not None:
            log_odds, weight = self._scores(model, "calibration.mean_probability")
            move = to_mean(log_odds, weight, wanted.mean_probability, move.slope)
        if abs(move.shift) < 1e-8 and abs(move.slope - 1) < 1e-8:
            return model
        moved, decisions = recalibrated(model, move), model.decisions
        # A cut-off that was given in points, or as a share, keeps its rows.
        before = model.origin.settings.get("decisions") or {}
        keeps_rows = before.get("pass_points") is not None or before.get("flagged_share")
        if decisions is not None and decisions.cutoff is not None and keeps_rows:
            return replace(
                moved, decisions=replace(decisions, cutoff=float(move(decisions.cutoff)))
            )
        return moved

    def with_grades(self, model: Model) -> Model:
        if "grades" not in self.asked:
            return model
        wanted, spread = self.settings.grades, None
        if wanted.is_given:
            require_two_classes(model.schema.target, "grades")
        if wanted.count:
            spread = model.training_scores
            if self.rows is not None or spread is None:
                data = self._data("grades.count")
                spread = ScoreSpread.of(_event(model, data), data.weight)
        return replace(model, grades=grades_of(wanted, spread))

    def with_decisions(self, model: Model) -> Model:
        """Without the rules, and so without the cut-off that only accepted what they left."""
        asked, old = self.asked.get("decisions", {}), model.decisions or Decisions(None)
        if self.settings.decisions.is_given:
            require_two_classes(model.schema.target, "decisions")
        decisions = replace(old, cutoff=None) if model.rules and old.cutoff in (0, 1) else old
        if "profit" in asked:
            decisions = self._with_profit(model, decisions)
        if asked.keys() & CUTOFFS:
            cutoff, points = self._cutoff(model)
            decisions = replace(decisions, cutoff=cutoff, pass_points=points)
        is_empty = decisions.cutoff is None and decisions.profit is None
        return replace(model, decisions=None if is_empty else decisions)

    def with_rules(self, model: Model) -> Model:
        """They are parsed again even if they stay, since the grades that they name may not."""
        protected = (one.column for one in model.protected)
        known = {one.name: one for one in (*protected, *model.schema.raw_columns)}
        others = [name for name in self._other_columns(model) if Names(known).find(name) is None]

        def find_sources(names: Sequence[str], rule: RuleSettings, types: Types) -> list[Input]:
            found = [_as_source(known[name]) for name in names if name in known]
            if not (new := [name for name in names if name not in known]):
                return found
            if self.rows is not None:
                return [*found, *sources_of(self.rows.table, new, self.settings)]
            return [
                *found,
                *_as_read_by(rule, new, types | {it.name: it.value_type for it in found}),
            ]

        schema, rules = rules_of(
            model.schema,
            self.settings,
            [*known, *others],
            find_sources,
            has_points=model.card is not None,
            grades=model.grades.names if model.grades else (),
        )
        decisions = accepting_the_rest(model.decisions, schema.target) if rules else model.decisions
        return replace(model, schema=schema, rules=rules, decisions=decisions)

    def _other_columns(self, model: Model) -> list[str]:
        """Those that a rule may name beside the inputs."""
        if self.rows is not None:
            return list(map(str, self.rows.table.frame))
        schema, record = model.schema, model.origin.settings
        names = [*schema.ids, *(record.get("drop") or ()), *(record.get("columns") or ())]
        names += filter(None, [schema.time, schema.target.name])
        if model.origin.preset not in PRESETS:
            # An imported model knows no table, so any name will do that is not a near miss.
            inputs = [one.name for one in schema.raw_columns]
            named = (
                it
                for rule in self.settings.decisions.rules
                for it in names_in(rule.when, f"the rule {quoted(rule.name)}")
            )
            names += [
                it
                for it in named
                if not is_score_name(it, schema.target) and not _is_near(it, inputs)
            ]
        return list({name_key(name): name for name in names}.values())

    def _with_profit(self, model: Model, decisions: Decisions) -> Decisions:
        wanted = self.settings.decisions
        if not wanted.profit.is_given:
            return replace(decisions, profit=None, amounts=())
        known = Names(one.column.name for one in decisions.amounts)
        data = Dataset(model.schema, *np.empty((3, 0)))
        table = Table(pd.DataFrame(columns=known.names))
        if any(
            one.name and known.find(one.name) is None for one in wanted.profit.formulas.values()
        ):
            data = self._data("A profit with a new column")
            assert self.rows is not None
            table = self.rows.table
        planned = plan_decisions(data, table, self.settings, decisions.amounts)
        assert planned is not None
        return replace(decisions, profit=planned.profit, amounts=planned.amounts)

    def _cutoff(self, model: Model) -> tuple[float | None, int | None]:
        """As `Decisions.cutoff` and `Decisions.pass_points`."""
        wanted, spread = self.settings.decisions, model.training_scores
        if wanted.flagged_share is not None:
            if self.rows is None and spread is not None and spread.like_fresh_rows:
                scores, weight = spread.probabilities, np.array(spread.shares)
            else:
                data = self._data("decisions.flagged_share")
                scores, weight = _event(model, data), data.weight
            return share_cutoff(scores, weight, wanted.flagged_share), None
        if wanted.pass_points is None:
            return wanted.cutoff, None
        card = model.card
        assert card is not None
        if card.more_is_worse:
            raise InputError(
                "On this card more points are worse, so no row passes by reaching a score. In "
                "place of pass_points, give a rule that declines when SCORECARD_POINTS is too high."
            )
        points = [one.points for one in card.characteristics]
        least, most = (sum(map(end, points)) + card.base_points for end in (min, max))
        if card.intercept is None and (self.rows is not None or spread is not None):
            totals = card.scaling.points(self._scores(model, "decisions.pass_points")[0]).round(2)
            least, most = totals.min(), totals.max()
        if not least < wanted.pass_points <= most:
            raise InputError(
                f"decisions.pass_points is {wanted.pass_points}, but rows score from {least:g} to "
                f"{most:g} points. Give a score that some reach and some do not."
            )
        is_whole = all(it.dtype.kind == "i" for it in points) and card.base_points % 1 == 0
        if is_whole and card.intercept is None:
            return card.scaling.cutoff(wanted.pass_points), None
        return card.scaling.cutoff(
            wanted.pass_points + (0 if is_whole else 0.5)
        ), wanted.pass_points

    def _scores(self, model: Model, setting: str) -> tuple[Floats, Floats]:
        """Log-odds and their weights: of --data, or else of the training rows."""
        if self.rows is None and (spread := model.training_scores) is not None:
            return np.array(spread.log_odds), np.array(spread.shares)
        data = self._data(setting)
        return log_odds_of(_event(model, data)), data.weight

    def _data(self, setting: str) -> Dataset:
        if self.rows is None:
            raise InputError(f"{setting} needs rows to work on. Give a table with --data.")
        return self.rows.data


def _as_source(column: Input) -> Input:
    """An input as an expression reads it: without levels, and a code that is a number as such."""
    if column.levels and set(map(level_key, column.levels)) <= {"TRUE", "FALSE"}:
        return Input(column.name, "binary", "number")
    return replace(
        column,
        level=_LEVELS.get(column.storage, "interval"),
        levels=(),
        pooled=(),
        has_others=False,
        is_banded=False,
        special_codes=tuple(number for _, number in column.code_words),
        best_codes=(),
        worst_codes=(),
        stand_ins=(),
    )


def _is_near(name: str, known: Sequence[str]) -> bool:
    return bool(get_close_matches(name.casefold(), [it.casefold() for it in known], cutoff=0.8))


def _as_read_by(rule: RuleSettings, names: Sequence[str], types: Types) -> list[Input]:
    """Without a table to look at, a column has the type with which its rule makes sense."""
    kinds: tuple[Literal["number", "date", "text"], ...] = ("number", "date", "text")
    for chosen in islice(product(kinds, repeat=len(names)), _MOST_TRIALS):
        with suppress(InputError):
            parse(rule.when, types | dict(zip(names, chosen, strict=True)), "", "truth")
            return [
                Input(
                    name,
                    _LEVELS[kind],
                    kind,
                    missing_words=tuple(sorted(NULL_KEYS)) if kind == "text" else (),
                )
                for name, kind in zip(names, chosen, strict=True)
            ]
    # The parser will say what is wrong.
    return [Input(name, "interval", "number") for name in names]


def _event(model: Model, data: Dataset) -> Floats:
    return model.forest.predict(data.x)[:, -1]


def _score_shares(model: Model, data: Dataset, edges: tuple[float, ...]) -> Floats:
    scores = watched_scores(model.forest.predict(data.x))[:, 0]
    return np.bincount(ranges(edges, scores), data.weight, len(edges) + 1) / data.weight.sum()
