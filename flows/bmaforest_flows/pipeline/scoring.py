"""What the command `score` and its flow share: one table, and a round of several."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.phrases import counted
from bmaforest.scoring.batch import Mapper, Options, Scored, check_parts, score_file, score_parts
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.tables.table import Table
from bmaforest_flows.running.dask_client import dask_map

if TYPE_CHECKING:
    from bmaforest.tables.databases.output import OutputTable


@contextmanager
def table_scorer(
    model: Contents, options: Options, execution: ExecutionSettings
) -> Iterator[Callable[[str | Table, "Path | OutputTable"], Scored]]:
    """Yield a function that scores one table, here or on Dask. A cluster starts when needed."""
    mapper: Mapper | None = None

    def score(source: str | Table, out: "Path | OutputTable") -> Scored:
        nonlocal mapper
        if execution.dask is None:
            return score_file(model, source, out, options)
        if isinstance(source, Table):
            raise InputError("Dask scores the files of a folder or a pattern, and not a frame.")
        check_parts(source, out, options)
        mapper = mapper or stack.enter_context(dask_map(execution.dask, execution.workers))
        return score_parts(model, source, out, options, mapper)

    with ExitStack() as stack:
        yield score


def each_in_turn(due: Sequence[tuple[str, str]], score: Callable[[str, str], int]) -> int:
    """Returns the rows scored. A table that is refused does not hold up those after it."""
    rows, refusals = 0, []
    for table, out in due:
        try:
            rows += score(table, out)
        except InputError as error:
            if len(due) == 1:
                raise
            refusals.append((table, error))
    if refusals:
        faults = " ".join(f"{table}: {error}" for table, error in refusals)
        raise InputError(f"{len(refusals)} of {counted(len(due), 'table')} got no scores. {faults}")
    return rows
