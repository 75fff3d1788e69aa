import nbformat
import pytest
from nbclient import NotebookClient

from manual import ROOT


@pytest.fixture
def notebook():
    return nbformat.read(ROOT / "examples" / "paper.ipynb", as_version=4)


def test_it_is_stored_without_outputs(notebook):
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert {(len(cell.outputs), cell.execution_count) for cell in code} == {(0, None)}


@pytest.mark.slow
def test_it_runs_and_shows_the_diagram_and_the_trees(notebook, tmp_path):
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {cell.source: cell.outputs[-1].data for cell in notebook.cells if cell.get("outputs")}
    assert "Surrogate: SBC" in shown["run"]["text/html"]
    assert "All rows" in shown["run.model"]["text/html"]
    assert "Tree 1: weight" in shown["run.model.draw_tree(1)"]["image/svg+xml"]
