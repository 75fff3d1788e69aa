"""What loading fills in for earlier formats, and what the fingerprint does and does not hash."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from bmaforest import load
from bmaforest.model.cutoff_and_profit import Decisions
from made_up import table, trained

STORED = Path(__file__).parents[1] / "release" / "stored"


def test_only_an_id_that_the_user_named_is_declared():
    rows = table().assign(row=range(1, 601), account=[f"A{n % 590:04}" for n in range(600)])
    schema = trained(rows, preset="compact", id=["ACCOUNT"]).model.schema
    assert (schema.ids, schema.declared_ids) == (("row", "account"), ("account",))


def test_the_ids_of_an_earlier_model_were_guessed_unless_its_settings_name_them():
    schema = load(STORED / "1" / "paper.bmaf").schema
    assert (schema.ids, schema.declared_ids) == (("id",), ())


def test_the_first_formats_settings_still_ask_for_the_published_method():
    assert load(STORED / "1" / "paper.bmaf").origin.settings["paper"]["defaults"] == "published"
    assert load(STORED / "2" / "paper.bmaf").origin.settings["paper"]["defaults"] != "published"


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_migrated_model_is_the_same_after_saving(version, tmp_path):
    model = load(STORED / version / "accurate.bmaf")
    model.save(tmp_path / "again.bmaf")
    again = load(tmp_path / "again.bmaf")
    assert (again.schema, again.baseline) == (model.schema, model.baseline)


def test_neither_a_class_name_nor_a_new_field_at_its_default_changes_the_fingerprint():
    @dataclass(frozen=True)
    class Renamed(Decisions):
        added: int = 0

    model = replace(load(STORED / "2" / "compact.bmaf"), amount_forest=None)
    usual, renamed, changed = (
        replace(model, decisions=one).fingerprint
        for one in (Decisions(0.3), Renamed(0.3), Renamed(0.3, added=1))
    )
    assert usual == renamed != changed
