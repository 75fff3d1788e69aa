"""What the server refuses."""

import pytest
from starlette.testclient import TestClient

from bmaforest import InputError
from bmaforest_flows.cli import main
from bmaforest_flows.workbench.app import make_app
from bmaforest_flows.workbench.serving import opened_workbench
from bmaforest_flows.workbench.trainer import Trainer
from workbench.books import FLAGS, SETTINGS, book, session_on

OWN = "http://127.0.0.1:8770"
SAVE = {"kind": "save", "revision": 0, "tab": "one"}


@pytest.fixture
def client(path):
    """It calls the application directly, and opens no socket."""
    trainer = Trainer(path.parent / "book.csv", path, path.parent)
    return TestClient(make_app(session_on(path), trainer, "book.csv", 8770), base_url=OWN)


def test_other_hosts_and_origins_are_refused(client, path):
    for headers in (
        {"Host": "other.example:8770"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:8771"},
        {"Origin": "null"},
    ):
        assert client.get("/api/state", headers=headers).status_code == 403
        assert client.post("/api/action", json=SAVE, headers=headers).status_code == 403
    assert client.get("/api/state", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    as_a_form = {"Content-Type": "text/plain"}
    assert client.post("/api/action", json=SAVE, headers=as_a_form).status_code == 403
    assert path.read_text() == SETTINGS
    assert client.post("/api/action", json=SAVE, headers={"Origin": OWN}).json()["is_saved"]


def test_requests_that_make_no_sense_get_a_reason(client):
    as_json = {"Content-Type": "application/json"}
    for body, status in (
        (b"{", 400),
        (b"[]", 400),
        (b'{"kind": "drop"}', 400),
        (b" " * 2**21, 413),
    ):
        answer = client.post("/api/action", content=body, headers=as_json)
        assert (answer.status_code, bool(answer.json()["error"])) == (status, True)
    assert client.get("/page/app.py").status_code == client.get("/report").status_code == 404


def test_a_file_has_one_workbench_and_a_port_one_server(path):
    book().to_csv(table := path.parent / "book.csv", index=False)
    with opened_workbench(table, path, FLAGS, path.parent, 0) as first:
        port = int(first.address.rstrip("/").rpartition(":")[2])
        for own_port, message in ((0, "Another workbench"), (port, "another --port")):
            with (
                pytest.raises(InputError, match=message),
                opened_workbench(table, path, FLAGS, path.parent, own_port),
            ):
                pass


@pytest.mark.parametrize(
    ("words", "message"), [([], "Name the column"), (["--target", "income"], "Only binary")]
)
def test_a_refused_table_leaves_nothing_behind(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    book().drop(columns="arrears").to_csv("book.csv", index=False)
    assert main(["workbench", "book.csv", "--port", "0", *words]) == 2
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["book.csv"]
