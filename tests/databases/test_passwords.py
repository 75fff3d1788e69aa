import pickle
import uuid
import zipfile
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import make_url

from bmaforest import InputError, read_table
from bmaforest.settings.database_urls import PASSWORD_VARIABLE, Url
from bmaforest_flows.cli import main
from servers import Project, shared_folder
from warehouse import warehouse

PASSWORD = "hunter2xyzzy"


@pytest.fixture
def guarded(tmp_path, loans):
    """A database that wants a password: its URL without one, and with."""
    with warehouse("mariadb", tmp_path) as database:
        database.put("loans", loans)
        url = make_url(database.url).set(username=f"u{uuid.uuid4().hex[:12]}")
        user = f"{url.username}@localhost"
        database.run(f"GRANT ALL ON {url.database}.* TO {user} IDENTIFIED BY '{PASSWORD}'")
        yield str(url), url.set(password=PASSWORD).render_as_string(hide_password=False)
        database.run(f"DROP USER {user}")


@given(st.text("ab@:/?#%&= é", max_size=6), st.booleans())
def test_no_spelling_of_a_url_shows_its_password(odd, is_escaped):
    password = f"xyzzy{odd}plugh"
    written = quote(password, safe="") if is_escaped else password
    url = Url(f"postgresql://me:{written}@localhost/loans")
    for shown in (str(url), repr(url), f"{url}", str(pickle.dumps(url))):
        assert "xyzzy" not in shown
        assert "plugh" not in shown
    if is_escaped:
        assert url.revealed().password == password


@pytest.mark.parametrize("option", ["password=", "PWD=", "token=", "odbc_connect=UID%3Da%3BPWD%3D"])
def test_a_password_among_the_options_is_hidden_too(option):
    assert Url(f"mssql:///loans?{option}{PASSWORD}&port=1") == "mssql:///loans?port=1"


def test_a_password_comes_from_the_url_or_the_environment(guarded, monkeypatch):
    bare, whole = guarded
    assert len(read_table(whole, table="loans")) == 300
    with pytest.raises(InputError, match=f"Access denied.*{PASSWORD_VARIABLE}"):
        read_table(bare, table="loans")
    monkeypatch.setenv("LOANS_PASSWORD", PASSWORD)
    assert len(read_table(f"{bare}&password_env=LOANS_PASSWORD", table="loans")) == 300
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    assert len(read_table(bare, table="loans")) == 300


def test_no_message_repeats_a_password(guarded, model_file, capsys):
    url, model = guarded[1], str(model_file)
    for words in [
        ["inspect", url],
        ["inspect", url, url],
        ["inspect", url, "--table", "absent"],
        ["inspect", url.replace(PASSWORD, f"{PASSWORD}!"), "--table", "loans"],
        ["train", url, "--table", "loans", "--target", "y", f"--test={url}"],
        ["train", url, "--table", "loans", "--target", "y", "--out", url],
        ["score", url, url, "--out", "scores.csv"],
        ["score", model, url, "--table", "loans", f"--out={url}"],
        ["monitor", model, url, "--table", "loans", "--time", "absent"],
        ["export", model, "--to", "sql", "--verify", url],
    ]:
        assert main(words) == 2
        assert PASSWORD not in "".join(capsys.readouterr())


PROGRAM = """
import os
from prefect.blocks.system import Secret
from bmaforest_flows.monitor import monitor
from bmaforest_flows.score import score
bare, whole = os.environ["BARE"], os.environ["WHOLE"]
Secret(value=os.environ["WORD"]).save("loans", overwrite=True)
by_secret = bare + "&password_secret=loans"
assert score("run/model.bmaf", whole, by_secret, table="loans", out_table="scores") == 300
assert monitor("run/model.bmaf", [whole], table="loans").status == "ok"
"""


@pytest.mark.slow
def test_nothing_that_a_run_keeps_holds_the_password(guarded, tmp_path):
    bare, whole = guarded
    project = Project(tmp_path / "project")
    training = ["--table", "loans", "--target", "y", "--preset", "scorecard", "--out", "run"]
    said = project.run("train", whole, *training)
    assert "Predicting y (event: 1) from loans" in said.stdout
    program = project.run("--version", before=PROGRAM, BARE=bare, WHOLE=whole, WORD=PASSWORD)
    assert PASSWORD not in said.stdout + said.stderr + program.stdout + program.stderr
    assert len(read_table(whole, table="scores")) == 300

    assert {project.flow_run(run)["parameters"].get("file", bare) for run in project.runs()} == {
        str(Url(whole)),
        bare,
    }
    kept = [*project.folder.rglob("*"), *(shared_folder() / "prefect").rglob("*")]
    for path in (path for path in kept if path.is_file()):
        assert PASSWORD.encode() not in path.read_bytes(), path
    with zipfile.ZipFile(project.folder / "run" / "model.bmaf") as model:
        assert not any(PASSWORD.encode() in model.read(name) for name in model.namelist())
