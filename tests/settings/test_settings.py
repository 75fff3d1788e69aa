import numpy as np
import pytest
from pydantic import BaseModel

from bmaforest import InputError
from bmaforest.settings import Settings, make_settings, read_settings
from bmaforest.settings.layers import validated
from bmaforest.settings.monitoring import Thresholds


def test_later_layers_win_and_none_changes_nothing():
    file = {"trees": 9, "seed": 3, "paper": {"base": 1.002, "depth": 4}}
    settings = make_settings(file, {"trees": "7", "seed": None, "paper": {"depth": 5}})
    assert (settings.trees, settings.seed) == (7, 3)
    assert (settings.paper.base, settings.paper.depth) == (1.002, 5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"tres": 5}, "Unknown setting 'tres'. Did you mean 'trees'?"),
        ({"base": 1.002}, "Unknown setting 'base'. Did you mean 'paper.base'?"),
        ({"columns": {"a": {"levl": "nominal"}}}, "Did you mean 'columns.a.level'?"),
        ({"trees": 0}, "Bad setting trees = 0: it should be greater than or equal to 1."),
        ({"paper": {"base": 0.5}}, "Bad setting paper.base = 0.5: it should be greater than"),
        ({"prior": "nan"}, "Bad setting prior = 'nan'"),
        ({"preset": "best"}, "it should be 'paper', 'accurate', 'compact', "),
        ({"preset": "accurate", "weighting": "sbc"}, "choose oob or equal"),
        ({"preset": "compact", "trees": 17}, "at most 16 trees"),
        ({"trees": True}, "Bad setting trees = True: it should be a number, not true or false."),
        ({"paper": {"base": True}}, "paper.base = True: it should be a number"),
        ({"decisions": {"profit": {"true_positive": True}}}, "it should be a number"),
        ({"columns": {"a": {"cuts": [1, True]}}}, "columns.a.cuts = [1, True]: it should be a num"),
        ({"seed": np.True_}, "it should be a number"),
        ({"paper.base": 2}, "Nest it: {'paper': {'base': …}}."),
        ("settings.toml", "Give settings as a dict"),
        (
            {"reasons": {"bins": [{"columns": ["a"], "code": "1", "above": 5, "up_to": 2}]}},
            "swap them",
        ),
        ({"trees": 3, "paper": {"variables": [["a"]]}}, "lists 1 subsets, but trees is 3"),
    ],
)
def test_a_bad_setting_is_one_line(values, message):
    with pytest.raises(InputError) as caught:
        make_settings(values)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_file_saved_by_notepad_is_read(tmp_path):
    (tmp_path / "s.toml").write_bytes('target = "Défaut"\r\nevent = 1\r\n'.encode("utf-8-sig"))
    settings = make_settings(read_settings(tmp_path / "s.toml"))
    assert (settings.target, settings.event) == ("Défaut", "1")


@pytest.mark.parametrize(
    "content", [b"trees = ", b"\xff\xfe", b"a = " + b"[" * 5000, b"trees = " + b"9" * 5000]
)
def test_a_broken_file_is_named(content, tmp_path):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(InputError, match=r"s\.toml is not a TOML file"):
        read_settings(tmp_path / "s.toml")


def test_every_setting_is_described_for_prefects_form():
    def undescribed(group):
        for name, field in group.model_fields.items():
            if isinstance(field.default, BaseModel):
                yield from undescribed(type(field.default))
            elif not field.description:
                yield name

    assert list(undescribed(Settings)) == []


def test_true_is_still_a_switch_and_an_event():
    settings = make_settings({"event": True, "columns": {"a": {"in_card": True, "cuts": [1]}}})
    assert (settings.event, settings.columns["a"].in_card) == ("True", True)


def test_a_setting_that_an_earlier_release_stored_and_that_did_nothing_is_dropped():
    assert not make_settings({"accurate": {"shrinkage": True, "chains": False}}).accurate.chains


def test_a_threshold_in_percent_is_refused():
    with pytest.raises(InputError, match="write 5% as"):
        validated(Thresholds, {"unseen_warning": 5, "unseen_breach": 10})
