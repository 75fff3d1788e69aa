"""Quick checks of the manual. `test_examples.py` runs its examples."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from bmaforest.settings import Settings
from bmaforest.settings.layers import validated
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest_flows.cli import make_parser
from manual import PAGES, ROOT, blocks, commands


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("sh")
def test_commands_are_understood(page):
    parser = make_parser()
    for words in map(shlex.split, commands(page)):
        assert parser.parse_args(words[1:]).run


@pages_with("toml")
def test_settings_files_are_accepted(page):
    group = MonitoringSettings if page.name == "monitoring.md" else Settings
    for block in blocks(page, "toml"):
        assert validated(group, tomllib.loads(block)).model_fields_set


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_settings_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs" / "write_settings_page.py"))
    assert Path(writer["PAGE"]).read_text(encoding="utf-8") == writer["page"]()
