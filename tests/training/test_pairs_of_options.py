"""Every pair of options, and every option with every preset, on a book whose risks are known."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import bmaforest
from bmaforest import InputError

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")

OPTIONS = (
    *("weight", "frequency", "prior", "time", "partition"),
    *("rejects", "protected", "incumbent", "decisions"),
)
PRESETS = {
    "scorecard": {},
    "compact": {"trees": 4},
    "accurate": {"trees": 64},
    "paper": {"weighting": "sbc-tree"},
}
# The lines of a 3 by 3 grid. Each two options share one line, and each preset has all nine.
LINES = {
    "scorecard": [(0, 3, 6), (1, 4, 7), (2, 5, 8)],
    "compact": [(0, 4, 8), (1, 5, 6), (2, 3, 7)],
    "accurate": [(0, 5, 7), (1, 3, 8), (2, 4, 6)],
    # A weight with a frequency is refused, so that line is run as its three pairs.
    "paper": [(0, 1), (0, 2), (1, 2), (3, 4, 5), (6, 7, 8)],
}
RUNS = [(preset, tuple(OPTIONS[at] for at in line)) for preset in LINES for line in LINES[preset]]
INPUTS, CUTOFF = ["grade", "late", "home"], 0.16


def applicants(rows, seed):
    """Declines go by the inputs alone, so a reject's risk is that of a like accepted applicant."""
    random = np.random.default_rng(seed)
    grade, late, home = (random.integers(0, most, rows) for most in (4, 2, 2))
    risk = expit(-3.3 + 0.6 * grade + 1.2 * late + 0.6 * home)
    return pd.DataFrame(
        {
            "grade": grade,
            "late": late,
            "home": np.where(home, "rent", "own"),
            "risk": risk,
            "bad": 1 * (random.random(rows) < risk),
            "declined": random.random(rows) < 0.1 * grade,
            "month": random.choice([f"2024-{month:02}" for month in range(1, 11)], rows),
            "part": random.choice(["train", "validate", "test"], rows, p=[0.6, 0.2, 0.2]),
            "sex": np.where(random.random(rows) < 0.3 + 0.4 * late, "F", "M"),
            "old": 700 - 40 * grade,
        }
    )


def as_given(options, folder):
    """The table and the settings of a lender who uses these options, and all of its loans."""
    everyone, random = applicants(20_000, 0), np.random.default_rng(1)
    table = book = everyone[~everyone["declined"]]
    columns = {"time": "month", "partition": "part", "protected": "sex", "incumbent": "old"}
    settings = {name: column for name, column in columns.items() if name in options}
    table = table[[*INPUTS, "bad", *settings.values()]]
    rejects = everyone.loc[everyone["declined"], INPUTS].assign(w=1)
    if "protected" in options:
        settings["protected"] = ["sex"]
    for option in sorted({"prior", "weight"} & set(options)):
        table = table[(table["bad"] == 1) | (random.random(len(table)) < 0.5)]
        settings[option] = book["bad"].mean() if option == "prior" else "w"
    if "weight" in options:
        table = table.assign(w=2 - table["bad"])
    if "frequency" in options:
        table, rejects = (
            rows.value_counts().rename("n").reset_index() for rows in (table, rejects)
        )
        settings["frequency"] = "n"
    if "rejects" in options:
        rejects.to_csv(folder / "rejects.csv", index=False)
        settings["rejects"] = {"file": str(folder / "rejects.csv"), "odds_factor": 1}
    if "decisions" in options:
        settings["decisions"] = {"cutoff": CUTOFF}
    return table, settings | {"report": {"challengers": False}}, book


def test_the_runs_cover_every_pair():
    covered = {pair for _, options in RUNS for pair in combinations(options, 2)}
    assert covered == set(combinations(OPTIONS, 2))
    assert {(preset, one) for preset, some in RUNS for one in some} == set(
        product(PRESETS, OPTIONS)
    )


@pytest.mark.parametrize(
    ("preset", "options"), RUNS, ids=lambda it: it if it in PRESETS else "+".join(it)
)
def test_each_run_gives_sound_figures_or_a_clear_refusal(preset, options, tmp_path):
    table, settings, book = as_given(options, tmp_path)
    if {"weight", "frequency"} <= set(options):
        with pytest.raises(InputError, match="--frequency or --weight, not both"):
            bmaforest.train(table, "bad", preset, settings)
        return
    run = bmaforest.train(table, "bad", preset, settings | PRESETS[preset])
    summary, predicted = run.summary, run.model.score(book[INPUTS])["P_bad1"]
    assert np.abs(predicted - book["risk"]).mean() < 0.02
    assert predicted.mean() == pytest.approx(book["risk"].mean(), abs=0.01)

    test = summary["metrics"][summary["weighting"]]["test"]
    assert test["auc"] == pytest.approx(roc_auc_score(book["bad"], book["risk"]), abs=0.03)
    assert run.evaluation.overall.observed == pytest.approx(book["risk"].mean(), abs=0.02)
    is_flagged = predicted >= CUTOFF
    if "decisions" in options:
        assert summary["decisions"]["flagged_share"] == pytest.approx(is_flagged.mean(), abs=0.03)
    if "incumbent" in options:
        old = summary["challengers"]["incumbent"]["test"]["auc"]
        assert old == pytest.approx(roc_auc_score(book["bad"], -book["old"]), abs=0.03)
    if "protected" in options:
        women = next(group for group in summary["fairness"]["sex"] if group["group"] == "F")
        assert women["observed"] == pytest.approx(book["risk"][book["sex"] == "F"].mean(), abs=0.03)
        passed = 1 - is_flagged.groupby(book["sex"]).mean()
        ratio = pytest.approx(passed["F"] / passed["M"], abs=0.06)
        assert women.get("impact_ratio") == (ratio if "decisions" in options else None)
    if "rejects" in options:
        assert summary["rejects"]["share"] == pytest.approx(1 - len(book) / 20_000, abs=0.01)
    assert "</html>" in run.report(tmp_path / "report.html").read_text()


@pytest.mark.parametrize("option", OPTIONS)
def test_the_preset_for_quantities_refuses_this_book_whatever_the_option(option, tmp_path):
    table, settings, _ = as_given([option], tmp_path)
    with pytest.raises(InputError, match="brf predicts numbers"):
        bmaforest.train(table, "bad", "brf", settings)
