"""Trained runs that the report's tests share."""

import re
from functools import cache
from html import unescape

from made_up import table, trained

SCRIPT, FORMULA, MATHS = "<script>", "=1+1", "$x_1$"
IMAGE = '<img src="x" onerror="document.title=1">'
LONG = "balance_of_all_revolving_accounts_month_12"


def words_of(path):
    """What a reader of the page sees."""
    page = re.sub("<style>.*</style>|<wbr>", "", path.read_text(encoding="utf-8"), flags=re.S)
    assert not re.search(r"\b(nan|inf|None)\b", page)
    return " ".join(unescape(re.sub("<[^>]+>", " ", page)).split())


def quick(frame, **values):
    """Without surrogates, which most tests have no use for."""
    return trained(frame, **{"weighting": "sbc-tree", **values})


@cache
def paper_run(task):
    paper = {"max_hidden": 2, "restarts": 1, "grow_on": "training"}
    return trained(table(task, 1000), trees=3, paper=paper)


@cache
def run_with_odd_names(task):
    frame = table(task, 1000).rename(columns={"income": SCRIPT, "debt": MATHS, "age": FORMULA})
    frame["job"] = frame["job"].replace({"Sales": IMAGE, "Self": "{{ 7 * 7 }}"})
    frame["y"] = frame["y"].replace({"middle": "</svg>"}) if task == "multiclass" else frame["y"]
    paper = {
        "max_hidden": 2,
        "restarts": 1,
        "defaults": "published",
        "variables": [[SCRIPT, MATHS, FORMULA, "job"]] * 2,
    }
    return trained(frame, paper=paper, report={"segment": "job"})
