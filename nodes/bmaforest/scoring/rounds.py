"""A regular round of scoring: each file of a pattern once, into a file of its own."""

from pathlib import Path
from typing import NamedTuple

from bmaforest.errors import InputError
from bmaforest.settings.database_urls import is_url
from bmaforest.tables.patterns import is_pattern, table_name, tables_at


class Round(NamedTuple):
    """due: each table that has no scores yet, with the place for them.

    done: how many have theirs. warnings: on those that changed after they were scored.
    """

    due: list[tuple[str, str]]
    done: int = 0
    warnings: tuple[str, ...] = ()


def plan_round(source: str, out: str) -> Round:
    """A * in `out` stands for a table's name. Scores that a round has issued are never replaced."""
    if is_url(out) or "*" not in out:
        return Round([(source, out)])
    if is_url(source):
        raise InputError(f"The * in {out} stands for a file's name, and a database has none.")
    if not is_pattern(source):
        return Round([(source, str(_scores_of(Path(source), out)))])
    matched = tables_at(source)
    # Scores may lie beside their tables, and match the pattern too.
    outputs = {scores.resolve() for table in matched if (scores := _scores_of(table, out)) != table}
    tables: dict[Path, Path] = {}
    for table in matched:
        if table.resolve() in outputs:
            continue
        if (scores := _scores_of(table, out)).resolve() == table.resolve():
            raise InputError(f"The output {out} would replace the input. Give --out another name.")
        if tables.setdefault(scores, table) != table:
            raise InputError(
                f"The scores of {tables[scores]} and of {table} would both go to {scores}. "
                "Rename one, or narrow the pattern."
            )
    due = [(str(table), str(scores)) for scores, table in tables.items() if not scores.exists()]
    warnings = tuple(
        f"{table} has changed since it was scored. To score it again, remove {scores}."
        for scores, table in tables.items()
        if scores.exists() and table.stat().st_mtime > scores.stat().st_mtime
    )
    return Round(due, len(tables) - len(due), warnings)


def _scores_of(table: Path, out: str) -> Path:
    return Path(out.replace("*", table_name(table))).expanduser()
