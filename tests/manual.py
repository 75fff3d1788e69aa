"""The examples in the README and the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    """The page's `bmaforest` lines, without comments, pipes and redirections."""
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [re.split(r" [#|>&]", line)[0] for line in lines if line.startswith("bmaforest ")]
