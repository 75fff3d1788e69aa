"""What Prefect's forms offer, and the words and keys that its pages and MLflow's show."""

from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mlflow.utils.validation import path_not_unique, validate_param_and_metric_name
from prefect.utilities.callables import parameter_schema

from bmaforest.phrases import printable
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest_flows.pipeline.forms import layers, settings_of
from bmaforest_flows.servers.deployments import FLOWS
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.drift import as_metrics
from bmaforest_flows.tracking.runs import as_markdown
from made_up import table


@pytest.mark.parametrize("entrypoint", FLOWS)
def test_no_field_has_a_null_or_a_group_that_a_schedule_would_send_untouched(entrypoint):
    module, name = entrypoint.split(":")
    schema = parameter_schema(getattr(import_module(f"bmaforest_flows.{module}"), name))
    assert 0 < len(schema.properties) <= 18
    for field in schema.properties.values():
        assert field["type"] in ("string", "integer", "number", "array", "boolean")
        assert field.get("default", "none is given") is not None
        assert field["type"] != "boolean" or field["enum"] == [True, False]
        assert field["description"]


def test_fields_override_the_file_and_the_file_overrides_a_program_s_settings(tmp_path):
    (tmp_path / "s.toml").write_text('time = "day"\nevery = "week"\n')
    old = MonitoringSettings(time="old", fail_on_breach="any")
    chosen = layers(old, str(tmp_path / "s.toml"), every="year", time=None)
    found = settings_of(MonitoringSettings, chosen)
    assert (found.fail_on_breach, found.time, found.every) == ("any", "day", "year")


@given(st.text("a1 <>&*_`~[]()!#|\\:/\n", max_size=20))
def test_users_text_stays_text_in_a_description(text):
    (_, line, _) = MarkdownIt().parse(as_markdown(f"From {text}."))
    assert [(part.type, part.content) for part in line.children] == [
        ("text", printable(f"From {text}."))
    ]


@given(st.lists(st.text(max_size=4) | st.sampled_from(["a", "A", "..", "a.1"]), unique=True))
def test_every_input_gets_a_chart_of_its_own_whatever_its_name(names):
    charts = as_metrics({name: [0.1] for name in names})
    assert len({key.casefold() for key in charts}) == len(names)
    assert all(validate_param_and_metric_name(key) and not path_not_unique(key) for key in charts)


def test_the_table_s_digest_follows_every_cell_and_name():
    frame = table()
    changed = [frame.rename(columns={"age": "years"}), frame.iloc[:-1]]
    changed += [frame.assign(age=frame["age"].mask(frame.index == row)) for row in range(10)]
    digests = [TableRecord.of("t.csv", None, each).digest for each in (table(), frame, *changed)]
    assert digests[0] == digests[1]
    assert len(set(digests)) == len(changed) + 1
