"""The page's Train button: `bmaforest train` in a process of its own, on the saved settings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Any

from bmaforest.errors import InputError
from bmaforest.model.card import Card
from bmaforest.model.file_format import read_contents
from bmaforest.runs.run import MODEL_FILE, REPORT_FILE, SUMMARY_FILE
from bmaforest.settings.database_urls import PASSWORD_VARIABLE, Url
from bmaforest.tables.atomic_files import replacing

_STOP_SECONDS = 30
_RUN_SETTINGS = ("scorecard.toml", "settings.toml")


class Trainer:
    """status: None before the first run; else its "state", running, done or failed, and more."""

    def __init__(self, table: Path | Url, settings_file: Path, out: Path) -> None:
        self._table, self._settings_file, self._out = table, settings_file, out
        self._busy = Lock()
        self._process: subprocess.Popen[str] | None = None
        self.status: dict[str, Any] | None = None
        self.report: bytes | None = None

    def start(self, settings: str, card: Card, revision: int) -> None:
        """`card` is what the page shows for these settings, at this revision of the edits."""
        if not self._busy.acquire(blocking=False):
            raise InputError("A card is being trained already. Wait for it to finish.")
        self.status = {"state": "running", "words": "Reading the table", "revision": revision}
        Thread(target=self._train, args=(settings, card, revision), daemon=True).start()

    def stop(self) -> None:
        """The command closes its run and its servers when it is told to end."""
        if (process := self._process) is not None and process.poll() is None:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()

    def _train(self, settings: str, card: Card, revision: int) -> None:
        status: dict[str, Any] = {"state": "failed", "words": "Training stopped unexpectedly."}
        try:
            self._run(settings, revision)
            status = self._results(card)
        except (InputError, OSError) as error:
            status["words"] = str(error)
        finally:
            self.status = status | {"revision": revision}
            self._busy.release()

    def _run(self, settings: str, revision: int) -> None:
        """On a copy of the settings, since the modeller may save again meanwhile."""
        edited, out = self._settings_file.resolve(), self._out.resolve()
        with TemporaryDirectory() as folder:
            (copy := Path(folder, "settings.toml")).write_text(settings, encoding="utf-8")
            # A run writes settings files too, and none may replace the one that is being edited.
            is_in_the_way = edited.parent == out and edited.name in _RUN_SETTINGS
            written = Path(folder, "out") if is_in_the_way else out
            self._command(["--config", str(copy), "--out", str(written)], revision)
            for file in written.iterdir() if is_in_the_way else ():
                if file.name != edited.name:
                    with replacing(out / file.name) as scratch:
                        shutil.copyfile(file, scratch)

    def _command(self, flags: list[str], revision: int) -> None:
        table, words = self._table if isinstance(self._table, Url) else self._table.absolute(), ""
        with subprocess.Popen(
            [sys.executable, "-m", "bmaforest_flows", "train", str(table), *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | self._password(),
            text=True,
            errors="replace",
        ) as process:
            self._process = process
            for line in process.stderr or ():
                words = line.strip().removeprefix("bmaforest: ") or words
                self.status = {"state": "running", "words": words, "revision": revision}
        if process.returncode:
            raise InputError(words or "Training was stopped.")

    def _password(self) -> dict[str, str]:
        """Other users can read a command line."""
        password = self._table.revealed().password if isinstance(self._table, Url) else None
        return {PASSWORD_VARIABLE: password} if password else {}

    def _results(self, card: Card) -> dict[str, Any]:
        summary = json.loads((self._out / SUMMARY_FILE).read_bytes())
        trained = read_contents(self._out / MODEL_FILE).card
        auc = summary["metrics"][summary["weighting"]].get("test", {}).get("auc")
        self.report = (self._out / REPORT_FILE).read_bytes()
        return {
            "state": "done",
            "is_same": trained is not None and _points(trained) == _points(card),
            "test_gini": None if auc is None else 2 * auc - 1,
            "folder": str(self._out),
            "run": summary["mlflow_url"],
        }


def _points(card: Card) -> dict[str, dict[str, float]]:
    return {
        one.name: {row.label: row.points for row in one.attributes} for one in card.characteristics
    }
