"""What ten derived columns and five rules add to `bmaforest score`, in CPU time and in memory.

The plain card has the same raw columns as inputs. Each figure is the least of several runs.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import bmaforest
from bmaforest.datasets import simulate_loans
from scoring_memory import measure

DERIVED = {
    "LTV": "(MORTDUE + LOAN) / VALUE",
    "EQUITY": "VALUE - coalesce(MORTDUE, 0)",
    "LOG_LOAN": "ln(LOAN)",
    "LOAN_SHARE": "LOAN / nullif(EQUITY, 0)",
    "MARKS": "coalesce(DEROG, 0) + coalesce(DELINQ, 0)",
    "FILE_YEARS": "floor(CLAGE / 12)",
    "LINES_A_YEAR": "CLNO / greatest(FILE_YEARS, 1)",
    "SEARCHES_A_LINE": "round(NINQ / CLNO, 2)",
    "OWN_BOSS": "CASE WHEN JOB IN ('Self', 'Sales') THEN 1 WHEN JOB IS NOT NULL THEN 0 END",
    "STRAIN": "least(DEBTINC, 60) * sqrt(LTV)",
}
RULES = [
    ("Marks", "MARKS >= 6", "decline"),
    ("Too much lent", "coalesce(LTV, 0) > 1.2 AND LOAN > 30000", "decline"),
    ("Odd", "_WARN_ <> ''", "refer"),
    ("Small and safe", "LOAN < 5000 AND EM_EVENTPROBABILITY < 0.1", "accept"),
    ("Near the cut-off", "SCORECARD_POINTS BETWEEN 520 AND 540", "refer"),
]
PIECE = 100_000


def cost(model: Path, table: Path) -> tuple[float, float]:
    """CPU seconds, and the peak in MB."""
    before = sum(os.times()[2:4])
    out = table.with_name("scores.csv")
    peak, _ = measure("-m", "bmaforest_flows", "score", model, table, "--out", out)
    return sum(os.times()[2:4]) - before, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[300_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    rules = [dict(zip(("name", "when", "action"), rule, strict=True)) for rule in RULES]
    settings = {
        "plain": {"decisions": {"pass_points": 530}},
        "policy": {"derived": DERIVED, "decisions": {"pass_points": 530, "rules": rules}},
    }
    print("| Rows | Plain, s | With the policy, s | Ratio | Plain, MB | With the policy, MB |")
    print("|--:|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        for kind, chosen in settings.items():
            run = bmaforest.train(simulate_loans(5000, 0), "BAD", "scorecard", chosen)
            run.model.save(folder / kind)
        header, _, lines = simulate_loans(PIECE, 1).to_csv(index=False).partition("\n")
        for rows in arguments.rows:
            with (table := folder / "loans.csv").open("w") as file:
                file.writelines([f"{header}\n", *[lines] * (rows // PIECE)])
            (plain, small), (policy, large) = (
                min(cost(folder / kind, table) for _ in range(arguments.runs)) for kind in settings
            )
            times = f"{plain:.1f} | {policy:.1f} | {policy / plain:.2f}"
            print(f"| {rows:,} | {times} | {small:.0f} | {large:.0f} |")


if __name__ == "__main__":
    main()
