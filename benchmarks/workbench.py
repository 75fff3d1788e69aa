"""How long the workbench takes to answer an edit, as a share of a whole fit of the card.

Prints the table of docs/benchmarks/scorecard.md. CPU time, on one thread.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from bmaforest.training.pipeline import fit_here
from bmaforest.workbench.bench import Bench, Draft
from bmaforest.workbench.changes import Change, changed
from bmaforest.workbench.view import card_view, input_view
from forests_tables import print_table
from scorecard_tables import simulated_book

REPEATS = 3
EDITS = {
    "Move a cut": Change(input="x2", cuts=["-1", "0", "1"]),
    "Type a cut inside a fine class": Change(input="x2", cuts=["-1", "0.0123", "1"]),
    "Regroup levels": Change(input="x26", groups=[["L0", "L1"], ["L2", "L3", "L4"]]),
    "Move missing values": Change(input="x1", move={"what": None, "to": "0"}),
    "Set a shape": Change(input="x8", shape="increasing"),
    "Override points": Change(input="x1", points={"row": None, "points": "worst", "reason": "Why"}),
    "Take an input out": Change(input="x4", in_card=False),
    "Put an input in": Change(input="x20", in_card=True),
}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def answer(bench: Bench, draft: Draft, change: Change) -> None:
    """All that the server does for one edit, but for writing its journal."""
    edited = bench.refit(changed(bench, draft, change))
    card_view(bench, edited)
    input_view(bench, edited, change.input or "")


def measured(rows: int) -> dict[str, str]:
    """Each edit is made on a bench that has fitted the automatic card and nothing else."""
    book = simulated_book(rows)
    given = {"target": "y", "event": "1", "preset": "scorecard", "execution": {"workers": 1}}
    settings = make_settings(given)
    intake = read_intake(book.inputs.assign(y=book.y), settings)
    whole = median(seconds(partial(fit_here, intake.data, settings)) for _ in range(REPEATS))
    figures = {"A whole fit": f"{whole:.2f} s"}
    for name, change in EDITS.items():
        bench = Bench(intake, settings)
        card_view(bench, bench.automatic)
        taken = seconds(partial(answer, bench, bench.automatic, change))
        figures[name] = f"{taken:.2f} s, {taken / whole:.0%}"
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    sizes = parser.parse_args().rows
    columns = [measured(rows) for rows in sizes]
    print_table(
        "The refit after an edit, on 30 inputs",
        ("Edit", *(f"{rows:,} rows" for rows in sizes)),
        ([name, *(column[name] for column in columns)] for name in columns[0]),
    )


if __name__ == "__main__":
    main()
