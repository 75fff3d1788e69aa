import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest import InputError, load
from bmaforest.model import file_format
from made_up import table, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
ROWS = table(rows=40, seed=1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.bmaf"
    # Enough trees that the compiled walker, which checks no index, does the scoring.
    trained(table(), weighting="equal", trees=110).model.save(path)
    return path


def altered(saved, member, change):
    """A copy with valid checksums, in which one array or the header has been changed."""
    path = saved.with_name("altered.bmaf")
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            if name == member == "model.json":
                header = json.loads(content)
                change(header)
                content = json.dumps(header)
            elif name == f"{member}.npy":
                buffer = io.BytesIO()
                np.save(buffer, change(np.load(io.BytesIO(content))))
                content = buffer.getvalue()
            copy.writestr(name, content)
    return path


def setting(position, value):
    def change(array):
        array.flat[position % array.size] = value
        return array

    return change


def refused_or_scores(path):
    try:
        scores = load(path).score(ROWS, reasons=2)
    except InputError as error:
        return "\n" not in str(error)
    return len(scores) == len(ROWS)


def test_saving_again_gives_the_same_bytes_and_scores(saved, tmp_path):
    model = load(saved)
    model.save(tmp_path / "again.bmaf")
    assert (tmp_path / "again.bmaf").read_bytes() == saved.read_bytes()
    pd.testing.assert_frame_equal(load(tmp_path / "again.bmaf").score(ROWS), model.score(ROWS))
    assert [path.name for path in tmp_path.iterdir()] == ["again.bmaf"]


def test_a_failed_save_leaves_the_earlier_file(saved, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.bmaf").write_text("earlier")
    monkeypatch.setattr(file_format.npy, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        load(saved).save(tmp_path / "model.bmaf")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_newer_format_is_refused_by_name(saved):
    path = altered(saved, "model.json", lambda header: header.update(format_version=7, schema=1))
    with pytest.raises(InputError, match=r"format version 7.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("left", setting(0, 0), "not linked as a tree"),
        ("left", setting(0, 2**31 - 1), "not linked as a tree"),
        ("feature", setting(0, 5), "no such input"),
        ("feature", setting(0, -2), "no such input"),
        ("level_set", setting(0, 999), "no such set"),
        ("value", setting(3, np.nan), "not finite"),
        ("weights", lambda array: array[1:], "weights do not match"),
        ("nodes_per_tree", setting(0, 2**62), "does not match its trees"),
        ("threshold", lambda array: array.astype(object), "wrong type"),
        ("model.json", lambda header: header["link"].update(powers=[1]), "link"),
        ("model.json", lambda header: header["schema"].pop("target"), "schema.target"),
    ],
)
def test_damage_is_named(saved, member, change, cause):
    with pytest.raises(InputError, match=cause):
        load(altered(saved, member, change))


def test_an_oversized_file_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr(file_format, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="may unpack to"):
        load(saved)


def test_other_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="no model file"):
        load(tmp_path / "absent.bmaf")
    ROWS.to_csv(tmp_path / "rows.csv")
    with pytest.raises(InputError, match="not a model file"):
        load(tmp_path / "rows.csv")


@settings(max_examples=150)
@given(st.floats(0, 1, exclude_max=True), st.one_of(st.none(), st.binary(min_size=1, max_size=8)))
def test_truncated_or_overwritten_bytes_never_change_the_model_silently(saved, where, junk):
    content = saved.read_bytes()
    at = int(where * len(content))
    path = saved.with_name("broken.bmaf")
    path.write_bytes(content[:at] + (b"" if junk is None else junk + content[at + len(junk) :]))
    try:
        fingerprint = load(path).fingerprint
    except InputError:
        return
    assert fingerprint == load(saved).fingerprint


@settings(max_examples=100)
@given(
    st.sampled_from(["feature", "left", "level_set", "nodes_per_tree", "level_sets_per_tree"]),
    st.integers(0, 5000),
    st.one_of(st.integers(-3, 12), st.integers(-(2**31), 2**31 - 1)),
)
def test_any_altered_index_is_refused_or_harmless(saved, member, position, value):
    assert refused_or_scores(altered(saved, member, setting(position, value)))


def places(value):
    """Every (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
    for key in keys:
        yield value, key
        if key != "settings":
            yield from places(value[key])


@settings(max_examples=100)
@given(
    st.integers(0, 10_000), st.sampled_from([None, -1, 1e308, "", "date", "text", [], ["x"], {}])
)
def test_any_altered_header_value_is_refused_or_harmless(saved, position, value):
    def change(header):
        every = list(places({name: header[name] for name in ("schema", "link", "origin")}))
        container, key = every[position % len(every)]
        container[key] = value

    assert refused_or_scores(altered(saved, "model.json", change))
