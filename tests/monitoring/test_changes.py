"""What the page leads with."""

import re

import numpy as np
import pytest

from bmaforest.monitoring.changes import find_changes
from bmaforest.monitoring.page import render_page
from bmaforest.monitoring.series import input_series
from bmaforest.monitoring.tracks import input_tracks, score_tracks
from bmaforest.tables.schema import Input
from monitoring.stumps import cells, model_of, stump, watched

GAPPY = [f"gappy_{number}" for number in range(7)]


def rows(loan_shift=0.0, gaps=True):
    """The trees use x alone."""
    table = cells(800, 200, 400, 600).assign(loan=np.linspace(0, 100, 2000) + loan_shift)
    gappy = np.where(gaps & (table.index % 5 == 0), np.nan, table.index % 7)
    return table.assign(**dict.fromkeys(GAPPY, gappy))


INPUTS = [Input(name, "interval", "number") for name in ("x", *GAPPY, "loan")]
MODEL = model_of(rows(), INPUTS, forest=stump())


def changes_of(monitoring):
    names = [period.name for period in monitoring.periods]
    return find_changes(monitoring, score_tracks(monitoring), input_tracks(monitoring), names)


def drifting():
    shifts = {"Q1": 0, "Q2": 3, "Q3": 8, "Q4": 9}
    return watched(MODEL, {name: rows(shift, gaps=False) for name, shift in shifts.items()})


def recovered():
    turned = rows().assign(x=1.0)
    return watched(MODEL, {f"Q{at}": turned if at in (2, 3, 7) else rows() for at in range(1, 13)})


def test_a_drift_comes_before_larger_differences_that_never_change():
    monitoring = drifting()
    assert monitoring.periods[-1].inputs["loan"].psi < monitoring.periods[-1].inputs["gappy_0"].psi
    first, *others = changes_of(monitoring)
    assert (first.name, first.when, first.is_steady) == ("loan", "warning from Q3 to Q4", False)
    assert first.text.startswith("PSI rose from 0.000 in Q1 to 0.")
    assert "went from 10.0% to 1.0% of rows" in first.text
    assert {(change.name, change.when, change.is_steady) for change in others} == {
        (name, "warning in every period", True) for name in GAPPY
    }
    assert monitoring.alarms[0].subject == next(iter(input_series(monitoring))) == "loan"
    assert re.findall(r">(\w+): PSI \d", render_page(monitoring))[0] == "loan"


def test_earlier_breaches_are_told_although_the_latest_period_is_ok():
    monitoring = recovered()
    assert monitoring.status == "ok"
    assert monitoring.headline == "Q12 is ok. Earlier: breach in Q2, Q3 and Q7."
    assert changes_of(monitoring)[0].when == "breach from Q2 to Q3 and breach in Q7"
    page = render_page(monitoring)
    assert "No alarm" not in page
    assert "notice good" not in page


@pytest.mark.parametrize(
    ("table", "is_green"), [(rows(), True), (cells(1, 0, 0, 19).drop(columns="y"), False)]
)
def test_only_a_period_without_doubts_is_green(table, is_green):
    monitoring = watched(MODEL, {"now": table}, thresholds={"significance": 1e-9})
    page = render_page(monitoring)
    assert monitoring.headline == "No alarm."
    assert ("notice good" in page, "Not confirmed" in page) == (is_green, not is_green)
