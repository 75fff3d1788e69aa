"""From the rows that were read to the rows that were modelled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from bmaforest.arrays import Flags
from bmaforest.phrases import counted


@dataclass(frozen=True)
class Removal:
    """Rows that left for one reason. An exclusion is one that the user named in the settings."""

    name: str
    rows: int
    is_exclusion: bool = False

    @property
    def sentence(self) -> str:
        if self.is_exclusion:
            return f"Excluded {counted(self.rows, 'row')}: {self.name}."
        return f"Left out {counted(self.rows, 'row')} {self.name[0].lower()}{self.name[1:]}."


@dataclass(frozen=True)
class Waterfall:
    """removals: in order. A row leaves at the first that applies."""

    modelled: int
    removals: tuple[Removal, ...] = ()

    @property
    def read(self) -> int:
        return self.modelled + sum(removal.rows for removal in self.removals)

    @property
    def exclusions(self) -> list[dict[str, object]]:
        """As in `summary.json`."""
        return [{"name": it.name, "rows": it.rows} for it in self.removals if it.is_exclusion]


def removals_for(left_out: Mapping[str, Flags]) -> list[Removal]:
    """`left_out`: the rows, by what they have, such as "no target"."""
    return [Removal(f"With {why}", int(rows.sum())) for why, rows in left_out.items() if rows.any()]


def added_up(removals: Iterable[Removal]) -> tuple[Removal, ...]:
    """Those of several tables, as one."""
    totals: dict[Removal, int] = {}
    for removal in removals:
        reason = replace(removal, rows=0)
        totals[reason] = totals.get(reason, 0) + removal.rows
    return tuple(replace(reason, rows=rows) for reason, rows in totals.items())
