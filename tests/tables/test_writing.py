import csv
import os
import subprocess
import sys

import pandas as pd
import pytest

from bmaforest import InputError
from bmaforest.tables.writing import write_chunks


def written(text, folder):
    """The text as the CSV holds it, as a column's name and as a cell."""
    write_chunks([pd.DataFrame({text: [text], "other": [1]})], folder / "out.csv")
    with (folder / "out.csv").open(newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file)]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-x", "@SUM(A1)", "\tx", "\rx", " =1", "-1\n"])
def test_formulas_are_escaped(text, tmp_path):
    assert written(text, tmp_path) == [f"'{text}"] * 2


@pytest.mark.parametrize("text", ["+", "-", "-1.5", "+3", "-1e-05", "a=b", "", "007"])
def test_other_text_is_left_alone(text, tmp_path):
    assert written(text, tmp_path) == [text] * 2


ONE = [pd.DataFrame({"a": [1]})]
posix = pytest.mark.skipif(os.name != "posix", reason="modes, links and pipes are POSIX's")


@pytest.mark.parametrize("name", ["x.feather", "x.csv.bz2", "x.parquet.gz", "x.sav", "x.JSONL"])
def test_an_ending_that_promises_another_format_is_refused(name, tmp_path):
    with pytest.raises(InputError, match=r"name a \.csv"):
        write_chunks(ONE, tmp_path / name)
    assert not list(tmp_path.iterdir())


@posix
@pytest.mark.parametrize("unnamed_scratch", [True, False])
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_rewritten_file_keeps_its_mode_and_its_links(
    mode, unnamed_scratch, tmp_path, monkeypatch
):
    if not unnamed_scratch:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    file, link = tmp_path / "scores.csv", tmp_path / "latest.csv"
    file.touch()
    file.chmod(mode)
    link.symlink_to(file)
    write_chunks(ONE, link)
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("a\n1\n", mode)
    assert link.is_symlink()
    assert set(tmp_path.iterdir()) == {file, link}


@posix
def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_chunks(ONE, pipe)
    assert os.read(reader, 100) == b"a\n1\n"
    assert pipe.is_fifo()
    os.close(reader)


@posix
@pytest.mark.parametrize(
    ("before", "signal"),
    [
        pytest.param("", 9, marks=pytest.mark.skipif(sys.platform != "linux", reason="O_TMPFILE")),
        ("vars(os).pop('O_TMPFILE', 0)", 15),
    ],
)
def test_a_kill_leaves_nothing_behind(before, signal, tmp_path):
    (out := tmp_path / "scores.csv").write_text("earlier")
    program = (
        f"import os, sys, time\n{before}\nfrom bmaforest.tables.atomic_files import replacing\n"
        "with replacing(sys.argv[1]) as scratch:\n"
        f"    scratch.write_text('half'); os.kill(os.getpid(), {signal}); time.sleep(60)"
    )
    assert subprocess.run([sys.executable, "-c", program, out]).returncode == -signal
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
