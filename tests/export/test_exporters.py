import subprocess
import sys
from typing import get_type_hints

import pytest

from bmaforest.export import exporters
from bmaforest.export.exporters import DIALECT_NAMES, EXPORTERS, Exporter, Request
from bmaforest.export.sql.dialects import DIALECTS
from bmaforest.model.contents import Contents
from bmaforest_flows.cli import main
from export.generated import number, regression_of, tree_of


@pytest.mark.parametrize("name", EXPORTERS)
def test_every_exporter_has_the_one_signature(name):
    assert list(get_type_hints(EXPORTERS[name].load()).values()) == [Contents, Request, bytes]


def test_the_table_names_every_dialect():
    assert tuple(DIALECTS) == DIALECT_NAMES


def test_the_table_loads_no_exporter():
    program = "import sys, bmaforest.export.exporters; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_one_module_and_one_line_add_an_exporter_of_bytes(tmp_path, monkeypatch, capsys):
    (tmp_path / "toy.py").write_text(
        "def export(model, request):\n    return bytes([255, 0, len(model.forest.trees)])\n"
    )
    monkeypatch.setattr(sys.modules[exporters.__package__], "__path__", [str(tmp_path)])
    monkeypatch.setitem(EXPORTERS, "toy", Exporter("toy", "three bytes"))
    monkeypatch.chdir(tmp_path)
    regression_of([number()], [tree_of([0, -1, -1], [0, 1, 2])]).save("model.bmaf")

    assert main(["export", "model.bmaf", "--to", "toy", "--out", "model.toy"]) == 0
    assert (tmp_path / "model.toy").read_bytes() == b"\xff\x00\x01"
    assert main(["export", "model.bmaf", "--to", "toy", "--dialect", "duckdb"]) == 2
    assert "leave it out with --to toy" in capsys.readouterr().err
