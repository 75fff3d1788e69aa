"""A book with every kind of input, and a workbench on it."""

from functools import cache

import numpy as np
import pandas as pd

from bmaforest.runs.training import prepare
from bmaforest.workbench.bench import Bench
from bmaforest_flows.workbench.session import Session
from loan_book import loan_book

MARKUP = '<img src=x onerror="document.title=1">'
FLAGS = {"target": "bad", "preset": "scorecard"}
SETTINGS = """\
# Agreed in March.
keep = ["opened"]
seed = 3  # as in the first review

[columns.ARREARS]
special_codes = [-7, "No file"]
reason_code = "38"

[columns.grade]
order = ["A", "B", "C", "D"]

[scorecard]
points_to_double = 40
"""


@cache
def book(rows=1500):
    x, y = loan_book(rows)
    leaning = y + np.random.default_rng(1).normal(size=(3, rows)) * 1.5
    x["arrears"] = x["arrears"].astype(object).replace({-9: "No file"})
    x["job"] = x["job"].replace({"Driver": MARKUP}).mask(x.index % 15 == 0)
    x["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((leaning[0] * 300).round(), "D")
    x["grade"] = pd.cut(leaning[1], [-9, -1, 0, 1, 9], labels=list("ABCD")).astype(str)
    return x.assign(bad=y, **{MARKUP: leaning[2].round(2)})


def session_on(path, table=None, **flags):
    def open_bench(settings):
        prepared = prepare(book() if table is None else table, settings)
        return Bench(prepared.intake, prepared.settings)

    return Session(path, FLAGS | flags, open_bench)


def shown_points(view):
    return {
        one["name"]: {row["label"]: row["points"] for row in one["rows"]}
        for one in view["characteristics"]
    }


def card_points(card):
    return {
        one.name: {row.label: row.points for row in one.attributes} for one in card.characteristics
    }
