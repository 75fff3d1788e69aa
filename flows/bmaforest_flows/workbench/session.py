"""The edits of one settings file: their history, and saving them without overwriting anyone's."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any

from pydantic import BaseModel, ValidationError

from bmaforest.errors import InputError
from bmaforest.settings import Settings, make_settings, read_settings
from bmaforest.tables.atomic_files import replacing
from bmaforest.tables.names import listed
from bmaforest.workbench.bench import Bench, Draft
from bmaforest.workbench.card_edits import CardEdits
from bmaforest.workbench.changes import Change, changed
from bmaforest.workbench.settings_file import with_edits
from bmaforest.workbench.view import card_view, input_view

MOST_STEPS = 100


class Outdated(Exception):
    """A request rested on a state that someone else has changed. Nothing was done."""


class _Journal(BaseModel):
    """What outlives the server. It is written before any edit is acknowledged.

    basis: a digest of the table and the settings file. base: the edits that the file stands for.
    touched: by input, the revision of its latest edit and the tab that made it.
    """

    basis: str
    base: CardEdits
    steps: list[CardEdits]
    position: int = 0
    revision: int = 0
    touched: dict[str, tuple[int, str]] = {}


class Session:
    """`flags` are settings that override the file's, and are saved with it."""

    _bench: Bench
    _draft: Draft
    _journal: _Journal
    # The settings file, as it was last read or written.
    _text: str

    def __init__(
        self, path: Path, flags: Mapping[str, Any], open_bench: Callable[[Settings], Bench]
    ) -> None:
        self.path, self._flags, self._open_bench = path, flags, open_bench
        self._journal_path = path.with_name(f".{path.name}.edits")
        self._lock = RLock()
        self.notice = ""
        earlier = None
        with suppress(FileNotFoundError):
            try:
                earlier = _Journal.model_validate_json(self._journal_path.read_bytes())
            except ValidationError:
                raise InputError(
                    f"{self._journal_path}, which holds unsaved edits, is damaged. Delete it to "
                    f"start from {path}."
                ) from None
        self._open(earlier)
        if earlier and self._journal.steps[self._journal.position] != self._journal.base:
            self.notice = "Edits that were not saved last time have been restored."

    @property
    def status(self) -> dict[str, Any]:
        """Never waits for a refit."""
        return {"revision": self._journal.revision, "is_saved": self._is_saved}

    def view(self, name: str | None) -> dict[str, Any]:
        with self._lock:
            journal = self._journal
            return {
                **self.status,
                **card_view(self._bench, self._draft),
                "input": None if name is None else input_view(self._bench, self._draft, name),
                "file": str(self.path),
                "notice": self.notice,
                "can_undo": journal.position > 0,
                "can_redo": journal.position < len(journal.steps) - 1,
            }

    def change(self, change: Change, revision: int, tab: str) -> None:
        """An edit of one input goes through even if another tab has edited others meanwhile."""
        with self._lock:
            self._require_seen(revision, tab, change.input)
            draft = self._bench.refit(changed(self._bench, self._draft, change))
            if draft.edits != self._draft.edits:
                steps = [*self._journal.steps[: self._journal.position + 1], draft.edits]
                self._go_to(draft, steps[-MOST_STEPS:], min(len(steps), MOST_STEPS) - 1, tab)

    def step(self, by: int, revision: int, tab: str) -> list[str]:
        """Undo or redo. Returns the inputs that this changed."""
        with self._lock:
            self._require_seen(revision, tab)
            steps, position, before = self._journal.steps, self._journal.position + by, self._draft
            if 0 <= position < len(steps):
                self._go_to(self._bench.refit(steps[position]), steps, position, tab)
            return self._draft.edits.differing(before.edits)

    def save(self, revision: int, tab: str) -> tuple[str, Draft]:
        """Returns what was written, and its card."""
        with self._lock:
            self._require_seen(revision, tab)
            if self._read() != self._text:
                self._open(self._journal)
                raise Outdated(
                    f"{self.path.name} was changed outside this page, so nothing was saved. Its "
                    "changes are now shown with yours, and Undo shows them alone. Check the card, "
                    "then save again."
                )
            text = self._file_text(self._draft)
            _write(self.path, text)
            self._text, self._is_saved, self.notice = text, True, ""
            self._keep(basis=self._basis(), base=self._draft.edits)
            return text, self._draft

    def _open(self, earlier: _Journal | None) -> None:
        """Earlier edits go on top of a table or a file that has changed since."""
        text = self._read()
        bench = self._open_bench(
            make_settings(read_settings(self.path) if text else {}, self._flags)
        )
        basis = _digest(bench, text)
        journal = _Journal(basis=basis, base=bench.opened, steps=[bench.opened])
        if earlier is not None and earlier.basis == basis:
            journal = earlier
        elif earlier is not None:
            mine = earlier.steps[earlier.position]
            merged = bench.opened.with_inputs_of(mine, mine.differing(earlier.base))
            if merged != bench.opened:
                journal.steps, journal.position = [bench.opened, merged], 1
            journal.revision = earlier.revision + 1
            journal.touched = dict.fromkeys(bench.names.names, (journal.revision, ""))
        try:
            draft = bench.refit(journal.steps[journal.position])
        except InputError as error:
            if earlier is None or not journal.position:
                raise
            raise InputError(
                f"The unsaved edits do not suit the table or {self.path} as they are now. {error} "
                f"Undo that change, or delete {self._journal_path} to give the edits up."
            ) from error
        self._bench, self._text, self._draft, self._journal = bench, text, draft, journal
        self._is_saved = self._file_text(draft) == text
        if earlier is not None:
            self._keep()

    def _go_to(self, draft: Draft, steps: list[CardEdits], position: int, tab: str) -> None:
        revision, differing = self._journal.revision + 1, draft.edits.differing(self._draft.edits)
        touched = self._journal.touched | dict.fromkeys(differing, (revision, tab))
        self._keep(steps=steps, position=position, revision=revision, touched=touched)
        self._draft, self.notice = draft, ""
        self._is_saved = draft.edits == self._journal.base and self._file_text(draft) == self._text

    def _keep(self, **changes: Any) -> None:
        journal = self._journal.model_copy(update=changes)
        _write(self._journal_path, journal.model_dump_json(exclude_defaults=True))
        self._journal = journal

    def _require_seen(self, revision: int, tab: str, name: str | None = None) -> None:
        unseen = [
            own
            for own, (when, by) in self._journal.touched.items()
            if when > revision and by != tab and name in (None, own)
        ]
        if unseen:
            raise Outdated(
                f"That was not done, because {listed(unseen, 3)} had been edited elsewhere. The "
                "page now shows those edits. Try again if you still want it."
            )

    def _file_text(self, draft: Draft) -> str:
        return with_edits(self._text, draft, self._bench.settings, self._flags)

    def _basis(self) -> str:
        return _digest(self._bench, self._text)

    def _read(self) -> str:
        if not self.path.exists():
            return ""
        read_settings(self.path)
        return self.path.read_text(encoding="utf-8-sig")


def _digest(bench: Bench, text: str) -> str:
    return hashlib.sha256((bench.data.digest + text).encode()).hexdigest()


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
