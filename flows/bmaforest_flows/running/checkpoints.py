"""Finished branches, kept on disk until their run succeeds, so that a killed run resumes.

They say much about users' rows, so they stay in the private folder and out of MLflow.
"""

import hashlib
import pickle
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pandas.util import hash_pandas_object

import bmaforest
from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest.tables.atomic_files import replacing
from bmaforest.tables.intake import Intake
from bmaforest_flows.running.calls import Opaque
from bmaforest_flows.running.private_folder import private_folder
from bmaforest_flows.running.versions import package_versions

KEEP_DAYS = 7
# Checkpoints must never take the space that the model will need.
MIN_FREE_BYTES = 2**30


class Checkpoints:
    """The results for one table, one set of settings and one version of the code."""

    def __init__(self, intake: Intake, settings: Settings) -> None:
        root = private_folder("resume")
        _remove_old(root)
        self._folder = root / run_key(intake, settings)

    def load(self, key: str) -> Opaque | None:
        try:
            with self._file(key).open("rb") as stream:
                return Opaque(pickle.load(stream))
        except Exception:  # Absent or damaged, in whatever way: the node runs again.
            return None

    def save(self, key: str, value: Any) -> None:
        """A run goes on without a checkpoint that cannot be written."""
        with suppress(OSError, InputError):
            if shutil.disk_usage(self._folder.parent).free >= MIN_FREE_BYTES:
                with replacing(self._file(key)) as scratch, scratch.open("wb") as stream:
                    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()[:32]


def run_key(intake: Intake, settings: Settings) -> str:
    """Changes with anything that could change a node's result."""
    inputs = [column.name for column in intake.data.schema.inputs]
    facts = (
        intake.data.digest,
        None if intake.test is None else intake.test.digest,
        None if intake.rejects is None else intake.rejects.digest,
        # An incumbent, a protected column and an amount are read from the table itself.
        hash_pandas_object(intake.frame.drop(columns=inputs, errors="ignore")).to_numpy().tobytes(),
        settings.model_dump_json(exclude={"execution"}),
        settings.execution.device,
        package_versions(),
    )
    digest = hashlib.sha256(repr(facts).encode())
    # In a source folder the code changes while its version stands still.
    for source in sorted(Path(bmaforest.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]


def node_key(name: str, arguments: Sequence[Any]) -> str:
    """A name may cover other branches when the number of workers differs."""
    return repr((name, [item for item in arguments if isinstance(item, range | int | str)]))


def _remove_old(root: Path) -> None:
    for folder in root.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEEP_DAYS * 86_400:
                shutil.rmtree(folder)
