import numpy as np
import pandas as pd
import pytest

from bmaforest import InputError
from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from made_up import table, trained

PROFIT = {"profit": {"true_negative": "0.1 * loan", "false_negative": "-0.6 * loan"}}


def loans(seed, rows=600):
    random = np.random.default_rng([seed, 7])
    return table(rows=rows, seed=seed).assign(
        loan=random.integers(1000, 9000, rows), old=random.integers(300, 850, rows)
    )


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "other.csv", index=False)
        return str(tmp_path / "other.csv")

    return save


def taken(frame=None, **values):
    return read_intake(loans(0) if frame is None else frame, make_settings({"target": "y"}, values))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(age=np.nan), "'age' is empty in all 600 rows"),
        (lambda rows: rows.assign(debt=rows["debt"] / 100), "'debt'"),
        (lambda rows: rows.assign(job=rows["job"].str[0]), "'job' has an unseen level"),
        (lambda rows: rows.assign(y=1 - rows["y"]), "target 'y' goes against"),
        (lambda rows: rows.drop(columns="loan"), "lacks 'loan', which decisions.profit needs"),
        (lambda rows: rows.assign(loan=np.nan), "no value of 'loan'"),
        (lambda rows: rows.assign(loan=rows["loan"] / 1000), "'loan' .* same unit"),
        (lambda rows: rows.drop(columns="old"), "lacks 'old', which --incumbent needs"),
        (lambda rows: rows.assign(old=rows["old"] / 1000), "'old' .* same unit"),
        (lambda rows: loans(0), "600 of its 600 rows are training rows"),
    ],
)
def test_a_broken_test_table_is_refused(saved, change, message):
    values = {"drop": ["loan"], "incumbent": "old", "decisions": PROFIT}
    with pytest.raises(InputError, match=f"--test: .*{message}"):
        taken(test_file=saved(change(loans(1))), **values)


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_clean_test_table_passes_whatever_its_size(saved, seed):
    for rows in (12, 300):
        later = saved(loans(seed, rows))
        assert len(taken(test_file=later, incumbent="old", decisions=PROFIT).test) == rows


def test_a_quantity_in_another_unit_is_refused(saved):
    later = table("regression", seed=1)
    with pytest.raises(InputError, match=r"--test: The target 'y' .* same unit"):
        taken(table("regression"), test_file=saved(later.assign(y=100 * later["y"])))


@pytest.mark.parametrize(
    ("rejects", "message"),
    [
        (loans(0).drop(columns="y")[::-1], "600 of its 600 rows are accepted"),
        (pd.concat([loans(1), loans(0)]), "600 of its 1,200 rows are accepted"),
        (loans(1).assign(income=lambda rows: rows["income"] / 1000), "'income'"),
    ],
)
def test_broken_rejects_are_refused(saved, rejects, message):
    with pytest.raises(InputError, match=f"--rejects: .*{message}"):
        taken(rejects={"file": saved(rejects)})


def test_the_training_table_is_no_table_of_rejects_even_if_its_rows_are_ordinary(saved):
    frame = loans(0)[["job", "y"]]
    with pytest.raises(InputError, match="--rejects: This is the training table"):
        taken(frame, rejects={"file": saved(frame)})


def test_an_input_that_rejects_lack_stays_out(saved):
    rejects = {"file": saved(loans(1).assign(noise=np.nan))}
    intake = taken(rejects=rejects)
    assert "noise" not in [column.name for column in intake.data.schema.inputs]
    assert intake.is_test.tolist() == taken().is_test.tolist()
    assert "'noise' was left out: it is not recorded for the rejects" in intake.warnings[0]
    with pytest.raises(InputError, match="'noise' is empty"):
        taken(rejects=rejects, keep=["NOISE"])


def test_the_rejects_own_target_is_ignored(saved):
    intake = taken(rejects={"file": saved(loans(1).assign(y="R"))})
    assert len(intake.rejects) == 600
    assert np.isnan(intake.rejects.y).all()


def test_the_rejects_share_goes_by_the_weights(saved):
    accepted = loans(0).assign(w=lambda rows: np.where(rows["y"], 1, 10))
    values = {"weight": "w", "preset": "scorecard"}
    run = trained(accepted, rejects={"file": saved(loans(1).assign(w=2))}, **values)
    assert run.inference.share == pytest.approx(1200 / (1200 + accepted["w"].sum()))
    with pytest.raises(InputError, match="lacks the weight 'w'"):
        taken(accepted, rejects={"file": saved(loans(1))}, **values)


@pytest.mark.parametrize(
    ("scale", "codes"), [(1, [9999]), (1, [0]), (1, [-1, 9998, 9999]), (1, [50_000]), (1e-3, [-1])]
)
def test_a_code_among_the_incumbent_s_scores_must_be_declared(scale, codes):
    frame = loans(0).assign(old=lambda rows: rows["old"] * scale)
    frame.loc[:29, "old"] = np.resize(codes, 30)
    with pytest.raises(InputError, match=rf"in 30 rows.* special_codes = \[{codes[0]}"):
        taken(frame, incumbent="old")
    assert len(taken(frame, incumbent="old", columns={"old": {"special_codes": codes}}).test) == 120


def test_a_table_with_more_columns_than_rows_points_to_brf():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(30, 41)), columns=[*map(str, range(40)), "y"]
    )
    assert taken(frame).notes[-1].endswith("try --preset brf.")
    assert "brf" not in " ".join(taken(frame, preset="brf").notes + taken().notes)
