"""From the settings `derived` and `exclusions` to typed expressions, with every mistake refused."""

from collections.abc import Iterable, Mapping

import numpy as np

from bmaforest.errors import InputError
from bmaforest.expressions import Step, Type, names_in, parse
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings, Level
from bmaforest.tables.cells.numerals import NULL_KEYS
from bmaforest.tables.cells.typed_table import TypedTable, type_table
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.roles.inputs import InputMaker
from bmaforest.tables.schema import Derived, Input, Schema, Target, level_key
from bmaforest.tables.table import Table

NO_EXPRESSIONS = Schema((), Target(""))


def derivation(table: Table, settings: Settings) -> Schema:
    """A schema that holds the derived columns and the exclusions, and as yet no input."""
    if not (settings.derived or settings.exclusions):
        return NO_EXPRESSIONS
    names = Names(table.frame.columns)
    texts = {f"derived.{name}": text for name, text in settings.derived.items()}
    texts |= {f"exclusions.{name}": text for name, text in settings.exclusions.items()}
    read = {setting: names_in(text, setting) for setting, text in texts.items()}
    _check_names(names, {name: read[f"derived.{name}"] for name in settings.derived})
    typed = _typed(table, (name for some in read.values() for name in some), settings)
    sources = _sources(typed, settings)

    # Columns that nothing names are there only for the hint on a misspelt name.
    types: dict[str, Type] = dict.fromkeys(names.names, "number")
    types |= {one.name: one.value_type for one in sources}
    steps = []
    for name, text in settings.derived.items():
        steps.append(Step(name, parse(text, types, f"derived.{name}"), text))
        types[name] = steps[-1].expression.type
    exclusions = tuple(
        Step(name, parse(text, types, f"exclusions.{name}", "truth"), text)
        for name, text in settings.exclusions.items()
    )
    return Schema(
        (),
        Target(""),
        decimal=typed.decimal,
        century_start=typed.century_start,
        derived=Derived(sources, tuple(steps)),
        exclusions=exclusions,
    )


def sources_of(table: Table, names: Iterable[str], settings: Settings) -> tuple[Input, ...]:
    """Those of these columns that the table has, as expressions read them."""
    return _sources(_typed(table, names, settings), settings)


def _check_names(columns: Names, reads: Mapping[str, list[str]]) -> None:
    """`reads`: by derived column, the names in its expression."""
    spelt: dict[str, str] = {}
    for name in reads:
        if columns.find(name) is not None or spelt.setdefault(name_key(name), name) != name:
            raise InputError(
                f"derived.{name}: there is a column {quoted(name)} already. Give the derived one "
                "another name, and --drop the other if it is not to be an input."
            )
    uses = {
        name: [spelt[key] for key in map(name_key, own) if key in spelt]
        for name, own in reads.items()
    }
    above: set[str] = set()
    for name, own in uses.items():
        for later in (one for one in own if one not in above):
            if path := _path(uses, later, name):
                raise InputError(
                    f"derived.{name} is in a cycle: {' uses '.join([name, *path])}. Each derived "
                    "column may use the table's own, and those above it."
                )
            raise InputError(
                f"derived.{name} uses {quoted(later)}, which is derived below it. Move that one up."
            )
        above.add(name)


def _path(uses: Mapping[str, list[str]], start: str, end: str) -> list[str] | None:
    paths, waiting = {start: [start]}, [start]
    for name in waiting:
        for other in uses[name]:
            if other not in paths:
                paths[other] = [*paths[name], other]
                waiting.append(other)
    return paths.get(end)


def _typed(table: Table, names: Iterable[str], settings: Settings) -> TypedTable:
    columns = Names(table.frame.columns)
    positions = sorted({at for name in names if (at := columns.find(name)) is not None})
    cells = table.with_frame(table.frame.iloc[:, positions])
    return type_table(cells, settings.reading, settings.columns)


def _sources(table: TypedTable, settings: Settings) -> tuple[Input, ...]:
    """The columns as expressions read them: by what they hold, whatever their role and level."""
    if not table.kinds:
        return ()
    rows = np.ones(len(table.values), dtype=np.bool_)
    maker, sources = InputMaker(table, rows, np.ones(len(rows))), []
    given = {name_key(name): column for name, column in settings.columns.items()}
    for position, (name, kind) in enumerate(zip(table.names.names, table.kinds, strict=True)):
        own = given.get(name_key(name), ColumnSettings())
        if kind.storage == "text" or (kind.fault is not None and own.level == "nominal"):
            sources.append(_text_source(table, position))
        elif kind.fault is not None:
            raise InputError(
                f"{kind.fault} An expression uses this column. To have it read as text, set its "
                "level to nominal."
            )
        else:
            level: Level = "date" if kind.storage == "date" else "interval"
            # A code that is a number keeps its value, as in SQL. One that is a word has none.
            plain = ColumnSettings(level=level, special_codes=list(own.code_words))
            sources.append(maker.make(position, plain))
    return tuple(sources)


def _text_source(table: TypedTable, position: int) -> Input:
    name, keys = table.names.names[position], set(map(level_key, table.levels(position).spellings))
    if keys and keys <= {"TRUE", "FALSE"}:
        return Input(name, "binary", "number")
    nulls = {*NULL_KEYS, *map(level_key, table.kinds[position].nulls)} - keys
    return Input(name, "nominal", "text", missing_words=tuple(sorted(nulls)))
