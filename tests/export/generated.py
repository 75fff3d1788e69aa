"""Models that no training would give: awkward names, every kind of split, extreme numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from bmaforest.model.baseline import Baseline, InputBins, Limits
from bmaforest.model.card import Bin, Range
from bmaforest.model.contents import Origin
from bmaforest.model.forest import Forest, LevelBands
from bmaforest.model.link import Link
from bmaforest.model.reason_table import InputReasons, Reason, ReasonTable
from bmaforest.model.tree import LEAF, NO_LEVEL_SET, Tree, pack_levels, renumbered
from bmaforest.scoring.model import Model
from bmaforest.tables.schema import Input, Schema, Target, clock_text, level_key, number_text

AWKWARD = [
    *("select", "end", "from", "t", "warn", "p_1", "in_end", "_N_", "_m_x_end", "rename", "a", "A"),
    *("it's", 'say "x"', "< 1 year", "100%", "&macro", "%put x;", "*/ x /*", "-- x", "a;b", "a.b"),
    *(
        "été",
        "Été",
        "ÉTÉ",
        "straße",
        "收入",
        "back\\slash",
        "[a]",
        "a]b[",
        "$1",
        ":x",
        "{}",
        "1e3x",
    ),
    *("rare levels", "x" * 70 + "1", "x" * 70 + "2", "é" * 40),
]
LETTERS = st.characters(categories=("L", "N", "P", "S"), max_codepoint=0x2FFF)
names = st.sampled_from(AWKWARD) | st.text(LETTERS, min_size=1, max_size=8).map("n{}".format)
texts = names | st.sampled_from(["two\nlines", "tab\tbed", "two  blanks", "cr\r\nlf"])
numbers = (
    st.integers(-999, 999).map(lambda tenths: tenths / 10)
    | st.floats(-1e6, 1e6)
    | st.floats(-1e300, 1e300)
)
LOW, HIGH, MISSING = 1, 2, 3
KINDS = ("interval", "coded", "text", "ordinal", "numbered", "date", "time")


def level_lists(least, most):
    return st.lists(texts, min_size=least, max_size=most, unique_by=level_key)


@st.composite
def inputs(draw, name):
    kind = draw(st.sampled_from(KINDS))
    if kind == "date":
        return Input(name, "date", "date")
    if kind == "time":
        return Input(name, "interval", "time")
    if kind == "interval":
        return number(name, float32_as_decimal=draw(st.booleans()))
    if kind == "coded":
        stand_ins = draw(st.just(()) | st.tuples(st.tuples(st.just(999.9), numbers)))
        return number(name, special_codes=(-9.0, 999.9), stand_ins=stand_ins)
    if kind == "numbered":
        values = draw(st.lists(numbers.map(number_text), min_size=2, max_size=6, unique=True))
    else:
        values = draw(level_lists(2, 9))
    own = len(values) if kind == "ordinal" else draw(st.integers(2, len(values)))
    level = "ordinal" if kind == "ordinal" else "nominal"
    storage = "number" if kind == "numbered" else "text"
    words = draw(st.sampled_from([(), ("NULL", "\\N")])) if storage == "text" else ()
    more = {"missing_words": words, "is_banded": kind != "ordinal" and draw(st.booleans())}
    more["has_others"] = kind != "ordinal" and draw(st.booleans())
    return Input(name, level, storage, tuple(values[:own]), tuple(values[own:]), **more)


@st.composite
def links(draw, classes):
    if not classes:
        return Link("value")

    def per_class(values):
        return draw(st.just(()) | st.tuples(*[values] * len(classes)))

    return Link(
        draw(st.sampled_from(["probability", "log-odds"])),
        floor=draw(st.sampled_from([0.0, 1e-3])),
        powers=per_class(st.just(0.0) | st.floats(0.2, 4)),
        factors=per_class(st.floats(0.01, 100)),
        prior_factors=per_class(st.floats(0.01, 100)),
    )


@st.composite
def models(draw):
    target, identifier, *columns = draw(st.lists(names, min_size=3, max_size=7, unique=True))
    classes = tuple(draw(st.just([]) | st.lists(texts, min_size=2, max_size=4, unique=True)))
    schema = Schema(
        tuple(draw(inputs(name)) for name in columns),
        Target(target, classes),
        ids=(identifier,) * draw(st.booleans()),
    )
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    cuts = draw(st.lists(numbers, min_size=1, max_size=5))
    model = grown(schema, draw(links(classes)), random, int(random.integers(1, 5)), 14, cuts)
    return replace(
        model,
        reasons=draw(st.none() | reason_tables(model, cuts)),
        baseline=draw(st.none() | baselines(schema, cuts)),
    )


@st.composite
def baselines(draw, schema, cuts):
    """Only the limits matter, and they lie on values that `hard_rows` tries."""
    inputs = []
    for source, column in enumerate(schema.inputs):
        ends = sorted(draw(st.sampled_from([0.0, *cuts])) for _ in range(2))
        limits = Limits(draw(st.booleans()), *(() if column.levels else ends))
        inputs.append(InputBins(source, (0.0, 1.0), (0.5, 0.5), limits))
    return Baseline(100, tuple(inputs), 100, (), "test", True)


def bins(column, cuts):
    codes = st.lists(st.sampled_from(column.special_codes or [None]), unique=True)
    common = {
        "special_codes": codes.map(lambda some: tuple(filter(None, some))),
        "missing": st.booleans(),
    }
    if column.code_count:
        levels = st.lists(st.integers(0, column.code_count - 1), unique=True).map(tuple)
        return st.builds(Bin, st.none(), levels, **common)
    ends = [None, *sorted(set(cuts)), None]
    ranges = [Range(low, high) for at, low in enumerate(ends) for high in ends[at + 1 :]]
    return st.builds(Bin, st.sampled_from([None, *ranges]), st.just(()), **common)


@st.composite
def reason_tables(draw, model, cuts):
    """Inputs share reasons, and some bins have their own."""
    wordings = st.builds(Reason, texts | st.just("É'" * 100), st.just("") | names)
    reasons = draw(st.lists(wordings, min_size=1, max_size=5, unique=True))
    some = st.integers(0, len(reasons) - 1)
    given = []
    for source in model.inputs_used.tolist():
        by_bin = st.lists(st.tuples(bins(model.schema.inputs[source], cuts), some), max_size=3)
        given.append(InputReasons(source, draw(some), tuple(draw(by_bin))))
    references = st.integers(800, 1300).map(lambda tenths: tenths / 10)
    points = [draw(references) for _ in model.card.characteristics] if model.card else ()
    return ReasonTable(tuple(reasons), tuple(given), reference_points=tuple(points))


def grown(schema, link, random, trees, most_splits, cuts=(0.0,)):
    """Values are often quarters, so that classes and contributions tie."""
    width, members = schema.target.width, []
    for _ in range(trees):
        nodes = 2 * int(random.integers(most_splits + 1)) + 1
        value = random.integers(1, 5, (nodes, width)) / 4
        if random.random() < 0.5:
            value = random.uniform(0.01, 1, (nodes, width))
        if link.scale != "probability":
            value = (value - 0.5) * random.choice([4, 4, 4, 8000])
        members.append(random_tree(schema, random, value, cuts))
    weights = random.dirichlet(np.ones(trees)) if random.random() < 0.5 else np.ones(trees) / trees
    bias = random.normal(size=width) * (link.scale != "probability") * random.integers(2)
    forest = Forest(tuple(members), weights, bias, link)
    bands = (
        LevelBands(
            at, tuple(random.integers(4, size=schema.inputs[it.source].level_count + 1).tolist())
        )
        for at, it in enumerate(schema.features)
        if it.is_band and at in forest.features_used
    )
    return assembled(schema, replace(forest, level_bands=tuple(bands)))


def assembled(schema, forest):
    return Model(schema, forest, Origin("paper", "equal", rows=100, data_digest="0" * 64))


def random_tree(schema, random, value, cuts):
    nodes = len(value)
    left, leaves = np.full(nodes, LEAF), [0]
    for child in range(1, nodes, 2):
        left[leaves.pop(random.integers(len(leaves)))] = child
        leaves += [child, child + 1]
    feature = random.integers(len(schema.features), size=nodes)
    by_levels = np.array([schema.features[index].categories > 0 for index in feature])
    unordered = Tree(
        feature=feature,
        threshold=np.array([random_threshold(schema, index, random, cuts) for index in feature]),
        level_set=np.where(by_levels, np.arange(nodes), NO_LEVEL_SET),
        missing_left=random.random(nodes) < 0.5,
        left=left,
        value=value,
        count=np.ones(nodes),
        level_sets=np.array([pack_levels(random.random(12) < 0.5) for _ in range(nodes)]),
    )
    return renumbered(unordered, left, left + 1)


def random_threshold(schema, index, random, cuts):
    feature = schema.features[index]
    column = schema.inputs[feature.source]
    if feature.special_code is not None:
        return 0.5
    if feature.is_band:
        return float(random.integers(3))
    if random.random() < 0.15:
        return np.inf
    if column.levels:
        return random.integers(-1, 2 * len(column.levels)) / 2
    if column.storage == "time":
        return random.integers(0, 2 * 86400) / 2
    return random.integers(-8000, 40000) / 2 if column.storage == "date" else random.choice(cuts)


def hard_rows(model, rows=60):
    """Values on and beside each threshold, known and unseen levels. The first row is empty."""
    random = np.random.default_rng(0)
    frame = {name: [f"{row:03}" for row in range(rows)] for name in model.schema.ids}
    for source, column in enumerate(model.schema.inputs):
        cuts = np.concatenate(
            [tree.threshold[tree.feature == source] for tree in model.forest.trees]
        )
        cuts = np.append(cuts[np.isfinite(cuts)], 0.0)
        known = [*column.levels, *column.pooled]
        if column.storage == "text":
            known += [
                *(f"  {level.swapcase()} " for level in known),
                f"{known[0]} z",
                "unseen",
                "null",
                "\\N",
                " ",
            ]
            pool, kind = known, object
        elif column.storage == "date":
            days = np.concatenate([np.floor(cuts), np.floor(cuts) + 0.75, np.floor(cuts) + 1])
            pool, kind = list(pd.to_datetime(days, unit="D")), "datetime64[s]"
        elif column.storage == "time":
            seconds = np.concatenate([np.floor(cuts), np.floor(cuts) + 1])
            pool, kind = [*map(clock_text, seconds), "6:05", "23:59:59.5"], object
        else:
            codes = [*column.special_codes, *np.float32(column.special_codes).tolist()]
            exact = np.array([float(level) for level in known] or [*cuts, *codes])
            near = [exact, exact, np.nextafter(exact, np.inf), np.nextafter(exact, -np.inf)]
            pool, kind = [*np.concatenate(near).tolist(), np.inf, -np.inf], float
        picks = [
            None if random.random() < 0.1 else pool[random.integers(len(pool))] for _ in range(rows)
        ]
        frame[column.name] = pd.Series([None, *picks[1:]], dtype=kind)
    return pd.DataFrame(frame)


def tree_of(features, values, thresholds=0.0):
    """Nodes in the order of `Tree`, -1 for a leaf. Missing values go right."""
    feature = np.array(features, dtype=np.int32)
    inner = feature != LEAF
    return Tree(
        feature=feature,
        threshold=np.where(inner, thresholds, 0.0),
        level_set=np.full(len(feature), NO_LEVEL_SET, dtype=np.int32),
        missing_left=np.zeros(len(feature), dtype=np.bool_),
        left=np.where(inner, 2 * np.cumsum(inner) - 1, LEAF).astype(np.int32),
        value=np.array(values, dtype=float).reshape(len(feature), -1),
        count=np.ones(len(feature)),
        level_sets=np.zeros((0, 32), dtype=np.uint8),
    )


def regression_of(columns, trees, ids=()):
    forest = Forest(tuple(trees), np.ones(len(trees)), np.zeros(1), Link("value"))
    return assembled(Schema(tuple(columns), Target("y"), ids), forest)


def number(name="x", **fields):
    return Input(name, "interval", "number", **fields)


def full_tree(depth, features=1):
    """Halves the range from 0 to 1 again and again, on each feature by turns."""
    inner = np.arange(2**depth - 1)
    level = np.log2(inner + 1).astype(int)
    thresholds = np.append((inner + 1.5) / 2.0**level - 1, np.zeros(2**depth))
    return tree_of([*level % features, *[-1] * 2**depth], np.arange(len(thresholds)), thresholds)


def three_way(column, threshold):
    values = [0, 0, MISSING, LOW, HIGH]
    return regression_of(
        [column], [tree_of([0, 0, -1, -1, -1], values, [float("inf"), threshold, 0, 0, 0])]
    )
