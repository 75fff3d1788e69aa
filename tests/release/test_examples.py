"""Every command, settings file and program in the manual is run as a reader would run it."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from manual import DATABASE, PAGES, ROOT, blocks, book, commands, write_files
from servers import COMMAND_SECONDS, Project
from warehouse import warehouse

pytestmark = pytest.mark.slow
# Their own tests follow them, and look at the results.
TUTORIALS = ("policy-tutorial.md", "tutorial.md", "scorecard-tutorial.md")
WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.name not in TUTORIALS
    and (commands(page) or blocks(page, "toml") or blocks(page, "python"))
]


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reader"))
    write_files(project.folder)
    card = ("--target", "BAD", "--id", "ID", "--preset", "scorecard", "--out", "run")
    unused = [word for name in ("SEX", "AGE", "OLD_PD", "PART") for word in ("--drop", name)]
    project.run("train", "loans.csv", *card, *unused, "--register", "loans", "--promote")
    return project.folder


def database(stack, folder):
    made = stack.enter_context(warehouse("postgres", folder))
    made.run("CREATE SCHEMA loans")
    for seed, table in enumerate(["loans", "loans.history", "loans.booked", "loans.open"]):
        made.put(table, book(600, seed).astype({"APPLIED": str}))
    return made.url


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_can_be_followed(page, readers_folder, tmp_path):
    project = Project(shutil.copytree(readers_folder, tmp_path / "reader"))
    with ExitStack() as stack:
        needs_database = any(DATABASE in line for line in commands(page))
        url = [database(stack, tmp_path)] if needs_database else []
        done = subprocess.run(
            [sys.executable, ROOT / "tests" / "reader.py", page, *url],
            cwd=project.folder,
            env=project.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=COMMAND_SECONDS,
            check=False,
        )
    assert done.returncode == 0, done.stdout[-4000:]
