"""What the model's owner says of it in the settings, cut into paragraphs and list items."""

import re
from dataclasses import dataclass

from bmaforest.settings.report import ReportSettings

_BULLET = r"[ \t]*[-*•][ \t]+"


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_item: bool


def owner_words(settings: ReportSettings) -> dict[str, list[Paragraph]]:
    """By heading. A blank line starts a paragraph, and a dash at the start of a line an item."""
    given = {
        "Purpose": settings.purpose,
        "Exclusions": settings.exclusions,
        "Limitations": settings.limitations,
    }
    return {heading: found for heading, text in given.items() if (found := _paragraphs(text or ""))}


def _paragraphs(text: str) -> list[Paragraph]:
    return [
        Paragraph(re.sub(f"^{_BULLET}", "", part).strip(), bool(re.match(_BULLET, part)))
        for part in re.split(rf"\n\s*\n|\n(?={_BULLET})", text)
        if part.strip()
    ]
