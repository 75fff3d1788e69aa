"""From the rows that were read to the rows that were modelled."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Removal:
    """Rows that left for one reason. An exclusion is one that the user named in the settings."""

    name: str
    rows: int
    is_exclusion: bool = False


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


def added_up(removals: Iterable[Removal]) -> tuple[Removal, ...]:
    """Those of several tables, as one."""
    totals: dict[Removal, int] = {}
    for removal in removals:
        reason = replace(removal, rows=0)
        totals[reason] = totals.get(reason, 0) + removal.rows
    return tuple(replace(reason, rows=rows) for reason, rows in totals.items())
