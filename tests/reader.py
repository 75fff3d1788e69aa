"""Follows a page of the manual from top to bottom, in the working folder.

python reader.py PAGE [URL]      URL stands in for the manual's database
"""

import re
import shlex
import sys
import tomllib
from pathlib import Path

import bmaforest
from bmaforest_flows.cli import main
from manual import DATABASE, commands_in, examples

# They run until they are stopped, take minutes, or need a cluster. Each has tests of its own.
TESTED_ELSEWHERE = re.compile(r"^bmaforest (ui|workbench|paper|friedman)\b|--dask tcp:")


def run(line):
    print("$", line, flush=True)
    if not TESTED_ELSEWHERE.search(line):
        assert main(shlex.split(line)[1:]) == 0, line


def use_settings(text, page):
    """A block that starts with a file's name is for the commands below it."""
    print(text, flush=True)
    if named := re.match(r"# (\S+\.toml)\n", text):
        Path(named[1]).write_text(text, encoding="utf-8")
    elif page.stem == "monitoring":
        Path("example.toml").write_text(text, encoding="utf-8")
        run("bmaforest monitor run/model.bmaf loans.csv --config example.toml")
    else:
        settings = tomllib.loads(text)
        preset = settings.pop("preset", "paper" if "paper" in settings else "scorecard")
        target = settings.pop("target", "BAD")
        assert bmaforest.train("loans.csv", target, preset=preset, settings=settings).summary


def follow(page, url=DATABASE):
    names = {"__name__": "example"}
    for language, written in examples(page):
        text = written.replace(DATABASE, url)
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "toml":
            use_settings(text, page)
        elif language == "sh":
            for line in commands_in(text):
                run(line)


if __name__ == "__main__":
    follow(Path(sys.argv[1]), *sys.argv[2:])
