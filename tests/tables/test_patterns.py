from pathlib import Path

import pytest

from bmaforest import InputError
from bmaforest.tables.patterns import latest_table


@pytest.fixture(autouse=True)
def months(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("m9.csv", "m10.csv", "m11.csv.gz", "~$m12.csv"):
        Path(name).touch()


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (("*.csv", "scores/*.csv"), ("m10.csv", "scores/m10.csv")),
        (("m*", "* scored.parquet"), ("m11.csv.gz", "m11 scored.parquet")),
        (("*.csv", "scores.csv"), ("m10.csv", "scores.csv")),
        (("*.csv", "sqlite:///*.db"), ("m10.csv", "sqlite:///*.db")),
    ],
)
def test_a_pattern_stands_for_its_last_table(given, meant):
    assert latest_table(*given) == meant


@pytest.mark.parametrize("place", ["m9.csv", "absent.csv", "m*.csv", "sqlite:///*.db"])
def test_a_file_or_a_url_is_no_pattern(place):
    Path("m*.csv").touch()
    assert latest_table(place, "*.csv") == (place, "*.csv")


def test_a_pattern_without_a_match_is_named():
    with pytest.raises(InputError, match=r"No file matches \*.xlsx"):
        latest_table("*.xlsx", "scores.csv")
