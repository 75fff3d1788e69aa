"""Many rows, in parts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest.monitoring import outcomes
from bmaforest.monitoring.files import monitor_files
from bmaforest.monitoring.summary import summarise
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest_flows.pipeline.monitoring import compare_periods
from monitoring.stumps import cells, model_of

ROWS = cells(80, 20, 40, 60).sample(frac=1, random_state=0)


def test_very_many_outcomes_fit_in_few_lines_whatever_their_parts(monkeypatch):
    monkeypatch.setattr(outcomes, "MOST_LINES", 2000)
    random = np.random.default_rng(0)
    score = random.beta(1, 8, (30_000, 1))
    y = (random.random(30_000) < score[:, 0]).astype(float)

    def part(rows):
        ones = np.ones(len(rows))
        return outcomes.Outcomes.of(y[rows], ones * np.nan, score[rows], ones, has_classes=True)

    whole = outcomes.joined([part(np.arange(len(y)))])
    parts = [outcomes.joined([part(rows)]) for rows in np.split(random.permutation(len(y)), 20)]
    assert len(outcomes.joined(parts)) == len(whole) <= 2000
    for lines in (whole, outcomes.joined(parts)):
        auc = roc_auc_score(lines.y, lines.scores[:, 0], sample_weight=lines.rows)
        assert auc == pytest.approx(roc_auc_score(y, score), abs=1e-4)
        assert (lines.rows @ lines.y, lines.rows @ lines.scores[:, 0]) == pytest.approx(
            (y.sum(), score.sum())
        )


@pytest.fixture
def folder(tmp_path):
    months = np.resize(pd.date_range("2025-01-01", periods=3, freq="MS"), len(ROWS))
    (folder := tmp_path / "book.parquet").mkdir()
    for at, start in enumerate(range(0, len(ROWS), 50)):
        ROWS.assign(when=months)[start : start + 50].to_parquet(folder / f"part-{at}.parquet")
    return str(folder)


def test_parts_that_are_counted_apart_give_the_results_of_one_process(folder):
    model, settings = model_of(ROWS), MonitoringSettings(time="when")
    whole, apart = (monitor_files(model, [folder], settings, mapper) for mapper in (None, map))
    assert (summarise(apart), apart.tables) == (summarise(whole), whole.tables)


@pytest.mark.slow
def test_so_do_those_on_dask(folder, tmp_path):
    model_of(ROWS).save(model := str(tmp_path / "model.bmaf"))
    here, there = (
        summarise(compare_periods(model, [folder], MonitoringSettings(time="when", **settings)))
        for settings in ({}, {"dask": "local", "workers": 2})
    )
    assert there == here
