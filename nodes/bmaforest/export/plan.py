"""What score code reads, computes and writes, whatever its language."""

import csv
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bmaforest.errors import InputError
from bmaforest.export import enterprise_miner
from bmaforest.export.cases import Branching, Outcome, inputs_below
from bmaforest.export.exporters import Naming
from bmaforest.export.names import NameRules, one_line, stems
from bmaforest.export.spellings import band_spellings
from bmaforest.model.baseline import Limits
from bmaforest.model.contents import Contents
from bmaforest.model.reason_table import InputReasons
from bmaforest.model.tree import Tree
from bmaforest.scoring import columns
from bmaforest.scoring.contributions import moves
from bmaforest.scoring.feed_checks import limits_in_use
from bmaforest.scoring.reasons import units_per_one
from bmaforest.scoring.score_table import MAX_REASONS
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Input

AMOUNT_SUM = "amount_trees"
_EXPECTED = {"number": "numbers", "date": "dates like 2024-01-31", "time": "times like 14:30:00"}
_LABELS = NameRules(max_bytes=30, identity=str)
_LABEL_SIGNS = str.maketrans("[]\\", "()/")


@dataclass(frozen=True)
class Language:
    """`max_leaves` counts a leaf each time that the code spells it out.

    was_run: whether our tests run the code in the real thing.
    """

    title: str
    max_leaves: int
    names: NameRules
    was_run: bool = True


@dataclass(frozen=True)
class Bands:
    """stem: of the feature. keys: the levels in each band. otherwise: any other value's band."""

    stem: str
    keys: dict[int, list[str]]
    otherwise: int


@dataclass(frozen=True)
class Reading:
    """An input that the code needs.

    name: its column in the table. stem: its part in working names.
    labels: what stands for each code in the trees. Brackets keep one from lying within another.
    indicators: the special codes that trees split on, by the stem of their feature.
    limits: what tells a broken feed, in a model that knows it.
    bands: if trees split on its level's band.
    """

    column: Input
    name: str
    stem: str
    labels: tuple[str, ...]
    indicators: dict[str, float]
    limits: Limits | None = None
    bands: Bands | None = None

    @property
    def units(self) -> str:
        """The working name of its contribution."""
        return f"units_{self.stem}"

    @property
    def bounds(self) -> list[tuple[str, float]]:
        """The comparisons of which one holds for a value far outside the training range."""
        ends = (("<", self.limits.low), (">", self.limits.high)) if self.limits else ()
        return [(sign, end) for sign, end in ends if end is not None and math.isfinite(end)]

    @property
    def warns_if_missing(self) -> bool:
        return self.limits is not None and self.limits.never_missing

    @property
    def complaint(self) -> str:
        """What the code says as it stops, before the cell that it could not read."""
        return f"{one_line(self.name)} should hold {_EXPECTED[self.column.storage]}, not "

    @property
    def special_code(self) -> str:
        """The working name of the special code that it holds, which is otherwise missing."""
        return f"code_{self.stem}"

    @property
    def reason(self) -> str:
        """The working name of its reason's number, where that depends on its bin."""
        return f"why_{self.stem}"


@dataclass(frozen=True)
class Term:
    """What one tree adds to one sum: to an output's, or in whole units to an input's."""

    total: str
    about: str
    in_units: bool
    outcome: Outcome


class Plan:
    """A model that fits a language, with every name settled.

    inputs: by position in the schema. stems: by feature. ids: each ID's column in the table.
    amounts: the columns that profit depends on, by position in `Decisions.amounts`.
    trees: the forest's, and then those that predict an amount.
    sums: the working name of the trees' sum for each output.
    scores: the columns that the code computes, each with the texts it can hold; None for numbers.
    outputs: the name in this language of each column of `Model.score`, in order.
    """

    def __init__(
        self,
        model: Contents,
        language: Language,
        reasons: int,
        ids: Sequence[str] = (),
        names: Naming = "bmaforest",
        *,
        own_ids: bool = True,
    ) -> None:
        """`ids` are passed through, beside the model's own if `own_ids`."""
        if not 0 <= reasons <= MAX_REASONS:
            raise InputError(f"Score code gives 0 to {MAX_REASONS} reasons, not {reasons}.")
        check_size(model, language, reasons)
        self.model = model
        self.language = language
        self.reasons = reasons
        self.names: Naming = names
        self.as_enterprise_miner = names == "enterprise-miner"
        self.sums = [f"trees_{output + 1}" for output in range(model.schema.target.width)]
        self.trees = [*model.forest.trees, *_amount_trees(model)]
        self.leaves = sum(tree.leaf_count for tree in self.trees)

        schema = model.schema
        ids = list(dict.fromkeys([*(schema.ids if own_ids else ()), *ids]))
        # Unused inputs count: where two names clash, the table holds the first under its own.
        trained_on = (column.name for column in schema.inputs)
        known = list(dict.fromkeys([*trained_on, *ids, *model.columns_needed]))
        in_table = dict(zip(known, language.names.fit(known), strict=True))
        written = _amount_trees(model) if model.card else self.trees
        split_on = (feature for tree in written for feature in tree.features_used().tolist())
        features = sorted({*model.inputs_needed.tolist(), *split_on})
        amounts = _amount_columns(model)
        likenesses = stems(
            [*(schema.features[at].name for at in features), *(c.name for c in amounts.values())]
        )
        self.stems = dict(zip(features, likenesses, strict=False))
        self.amounts = {
            at: Reading(column, in_table[column.name], stem, (), {})
            for (at, column), stem in zip(amounts.items(), likenesses[len(features) :], strict=True)
        }
        limits = limits_in_use(model)
        if self.as_enterprise_miner:
            # Its warning is of any missing value, and of no range.
            limits = dict.fromkeys(model.inputs_needed.tolist(), Limits(never_missing=True))
        self.inputs = {
            source: self._reading(source, in_table[schema.inputs[source].name], limits.get(source))
            for source in model.inputs_needed.tolist()
        }
        self.scores = scores = self._score_columns()
        if clashing := set(scores).intersection(ids):
            raise InputError(
                f"The ID column {quoted(min(clashing))} has the name of a score. Use another."
            )
        wanted = list(scores)
        if self.as_enterprise_miner:
            wanted = enterprise_miner.NAMES.fit(wanted, keep_ends=True)
        fitted = language.names.fit([*wanted, *ids], keep_ends=True)
        named = dict(zip([*scores, *ids], fitted, strict=True))
        self.ids = {name: in_table[name] for name in ids}
        self.outputs = {name: named[name] for name in (*ids, *scores)}

    @property
    def units_per_one(self) -> float:
        return units_per_one(self.model)

    @property
    def readings(self) -> list[Reading]:
        return [*self.inputs.values(), *self.amounts.values()]

    @property
    def units(self) -> list[str]:
        """The working names of the inputs' contributions, if reasons are asked for."""
        used = self.model.inputs_used.tolist() if self.reasons else ()
        return [self.inputs[source].units for source in used]

    @property
    def classes(self) -> Sequence[str]:
        """As the code spells them."""
        classes = self.model.schema.target.classes
        return [*map(enterprise_miner.normalised, classes)] if self.as_enterprise_miner else classes

    @property
    def letters(self) -> list[str]:
        """Those that `_WARN_` can hold, in their order."""
        if self.as_enterprise_miner:
            return list(enterprise_miner.LETTERS)
        letters = [columns.UNSEEN_LEVEL, columns.INFINITE_VALUE]
        if any(reading.limits for reading in self.inputs.values()):
            letters += [columns.OUT_OF_RANGE, columns.NEW_MISSING]
        return letters

    @property
    def features(self) -> set[str]:
        """The working names of all that trees and bins look at."""
        codes = (reading.special_code for reading in self.binned)
        return {*(f"x_{stem}" for stem in self.stems.values()), *codes}

    @property
    def binned(self) -> list[Reading]:
        """The inputs whose special codes a bin may ask for."""
        sources = [given.source for given in self.reasons_by_bin]
        if self.model.card:
            sources = self.model.inputs_used.tolist()
        return [self.inputs[at] for at in sources if self.inputs[at].column.special_codes]

    @property
    def reasons_by_bin(self) -> list[InputReasons]:
        return [given for given in self.model.reason_table.inputs if given.by_bin and self.reasons]

    @property
    def reason_shares(self) -> list[list[tuple[Reading, bool]]]:
        """For each reason, the inputs that can give it, and whether that depends on their bin."""
        table = self.model.reason_table
        shares: list[list[tuple[Reading, bool]]] = [[] for _ in table.reasons]
        for given in table.inputs:
            for reason in {given.usual, *(reason for _, reason in given.by_bin)}:
                shares[reason].append((self.inputs[given.source], bool(given.by_bin)))
        return shares

    def terms(self, position: int) -> Iterator[Term]:
        """All that the tree at this position adds."""
        forest, schema = self.model.forest, self.model.schema
        if position >= len(forest.trees):
            yield self._amount_term(position - len(forest.trees))
            return
        tree, weight = forest.trees[position], forest.weights[position]
        branching = Branching(tree, schema)
        about = f"Tree {position + 1}: weight {weight:.6g}, leaves {tree.leaf_count}"
        for output, total in enumerate(self.sums):
            purpose = f", class {schema.target.classes[output]}" if len(self.sums) > 1 else ""
            outcome = branching.leaf_values(weight * tree.value[:, output])
            yield Term(total, one_line(about + purpose), False, outcome)
        if self.reasons:
            start = moves(forest).roots[position]
            units = moves(forest).units[start : start + len(tree.left)]
            for source, outcome in branching.gathered(units).items():
                purpose = f", contribution of {self.inputs[source].name}"
                yield Term(self.inputs[source].units, one_line(about + purpose), True, outcome)

    def _amount_term(self, position: int) -> Term:
        forest = self.model.amount_forest
        assert forest is not None
        tree, weight = forest.trees[position], forest.weights[position]
        outcome = Branching(tree, self.model.schema).leaf_values(weight * tree.value[:, 0])
        return Term(AMOUNT_SUM, f"Tree {position + 1} of the predicted amount", False, outcome)

    @property
    def tree_positions(self) -> range:
        """Those in `trees` that the code spells out. A card stands for its own."""
        return range(len(self.model.forest.trees) if self.model.card else 0, len(self.trees))

    @property
    def tree_sums(self) -> list[str]:
        """The working names of what those trees add to, apart from `units`."""
        own = [] if self.model.card else self.sums
        return [*own, AMOUNT_SUM] if self.model.amount_forest else own

    def _reading(self, source: int, name: str, limits: Limits | None) -> Reading:
        schema = self.model.schema
        column = schema.inputs[source]
        levels = (*column.levels, "rare levels") if column.pooled else column.levels
        labels = _LABELS.fit(one_line(level).translate(_LABEL_SIGNS) for level in levels)
        indicators = {
            stem: code
            for feature, stem in (self.stems.items() if column.special_codes else ())
            if schema.features[feature].source == source
            and (code := schema.features[feature].special_code) is not None
        }
        bands = (
            Bands(self.stems[table.feature], band_spellings(column, table), table.bands[-1])
            for table in self.model.forest.level_bands
            if schema.features[table.feature].source == source
        )
        bracketed = tuple(map("[{}]".format, labels))
        stem = self.stems[source]
        return Reading(column, name, stem, bracketed, indicators, limits, next(bands, None))

    def _score_columns(self) -> dict[str, Sequence[str] | None]:
        target, card, table = self.model.schema.target, self.model.card, self.model.reason_table
        scores: dict[str, Sequence[str] | None] = dict.fromkeys(columns.prediction_columns(target))
        if target.classes:
            scores[columns.class_column(target)] = self.classes
            scores[columns.EVENT_PROBABILITY] = None
            scores[columns.CLASSIFICATION] = self.classes
        scores[columns.WARNING] = ["".join(self.letters)]
        if self.as_enterprise_miner:
            scores |= enterprise_miner.added_columns(target)
        if card:
            names = (columns.points_column(one.name) for one in card.characteristics)
            scores |= dict.fromkeys([columns.POINTS, *names])
        if decisions := self.model.decisions:
            scores |= dict.fromkeys(columns.decision_columns(target), self.classes)
            scores |= dict.fromkeys(columns.profit_columns(target) if decisions.profit else ())
        for rank in range(1, self.reasons + 1):
            text, amount = columns.reason_columns(rank)
            scores |= {text: [reason.text for reason in table.reasons], amount: None}
            if table.has_codes:
                scores[columns.reason_code_column(rank)] = [reason.code for reason in table.reasons]
        return scores


def _amount_trees(model: Contents) -> tuple[Tree, ...]:
    return model.amount_forest.trees if model.amount_forest else ()


def _amount_columns(model: Contents) -> dict[int, Input]:
    """One that is an input too has that input's type in a SAS data set."""
    stored = {column.name: column.stored_as for column in model.schema.inputs}
    return {
        at: replace(amount.column, stored_as=stored.get(amount.column.name))
        for at, amount in enumerate(model.decisions.amounts if model.decisions else ())
        if not amount.is_predicted
    }


def table_parts(table: str) -> list[str]:
    """`risk.loans` is the table loans in the schema or library risk; `"a.b"` is one name."""
    try:
        [parts] = csv.reader([table], delimiter=".", strict=True)
    except csv.Error:
        parts = []
    if not (parts and all(parts) and table.isprintable()):
        raise InputError(f"{table!r} is not a table's name: give NAME or SCHEMA.NAME.")
    return parts


def check_size(model: Contents, language: Language, reasons: int) -> None:
    trees, limit = model.forest.trees, language.max_leaves
    width = model.schema.target.width
    leaves = sum(tree.leaf_count for tree in trees)
    smaller = "train with --preset compact, or with fewer --trees."
    if leaves * width > limit:
        by_class = f", each written for {width} classes" if width > 1 else ""
        raise InputError(
            f"The model has {leaves:,} leaves{by_class}, and the limit for {language.title} "
            f"is {limit:,}: {smaller}"
        )
    written = leaves * width
    for tree in trees if reasons and not model.card else ():
        below = inputs_below(tree, model.schema)
        written += sum(map(len, below)) + len(below[0])
        if written > limit:
            raise InputError(
                f"With reasons, the model's {leaves:,} leaves are written so often that they pass "
                f"the limit of {limit:,} for {language.title}: leave out --reasons, or {smaller}"
            )
