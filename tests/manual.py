"""The examples in the README and the docs, and a reader's folder to try them in."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import score_code
from bmaforest.datasets import simulate_loans

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DATABASE = "postgresql://analyst@db/risk"
CARD = """\
Characteristic,Bin,Points
Base points,,500
DELINQ,0 + missing,40
,1-2,10
,3+,-25
DEBTINC,< 35,45
,>= 35,20
,missing,-30
"""
# By a file's name, a function that makes its frame or its text from the loans.
EXTRA_FILES = {
    "spectra.csv": lambda _: spectra(0),
    "new_spectra.csv": lambda _: spectra(1).drop(columns="octane"),
    "score.sas": lambda loans: score_code.score_sas(),
    "scored.csv": lambda loans: loans.join(score_code.scorecard_scores(loans)),
    "card.csv": lambda loans: CARD,
    "production.csv": lambda loans: loans.assign(SCORE=card_scores(loans)),
    "bureau.csv": lambda loans: loans[["ID"]].assign(SEARCHES=loans.index % 5),
}


def card_scores(loans):
    delinquent, debt = loans["DELINQ"], loans["DEBTINC"]
    return (
        500
        + np.select([delinquent >= 3, delinquent >= 1], [-25, 10], 40)
        + np.select([debt < 35, debt >= 35], [45, 20], -30)
    )


def examples(page):
    """The language and the text of each block, in order."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def blocks(page, language):
    return [text for its_language, text in examples(page) if its_language == language]


def commands_in(text):
    """Its `bmaforest` lines, without comments, pipes and redirections."""
    lines = text.replace("\\\n", " ").splitlines()
    return [re.split(r" [#|>&]", line)[0] for line in lines if line.startswith("bmaforest ")]


def commands(page):
    return commands_in("\n".join(blocks(page, "sh")))


def book(rows, seed):
    loans, random = simulate_loans(rows, seed), np.random.default_rng(seed)
    risk = 0.1 + 0.1 * loans["DELINQ"].fillna(0).clip(upper=4) + 0.3 * loans["DEBTINC"].isna()
    return loans.assign(
        SEX=random.choice(["F", "M"], rows),
        AGE=random.integers(17, 80, rows),
        OLD_PD=(risk * random.uniform(0.8, 1.2, rows)).round(4),
        PART=random.choice(["train", "validate", "test"], rows, p=[0.5, 0.25, 0.25]),
    )


def spectra(seed):
    bands = pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 61))).add_prefix("nm")
    return bands.assign(octane=88 + 2 * bands["nm7"] + 0.3 * bands.pop("nm60"))


def write_files(folder):
    loans = book(2000, 0)
    files = {"loans.csv": loans, "later.csv": book(1000, 1)}
    files |= {name: book(600, 2).drop(columns="BAD") for name in ("new.csv", "declined.csv")}
    for number, month in enumerate(["january", "february", "march"], start=1):
        files[f"{month}.csv"] = book(600, 2 + number).assign(APPLIED=f"2025-{number:02}-15")
        files[f"monthly/2025-{number:02}.csv"] = files[f"{month}.csv"]
    for name, content in (
        files | {name: make(loans) for name, make in EXTRA_FILES.items()}
    ).items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else content.to_csv(index=False)
        path.write_text(text, encoding="utf-8")
