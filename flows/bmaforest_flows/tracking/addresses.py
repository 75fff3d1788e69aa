"""Where this folder's `bmaforest ui` listens, or last listened."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bmaforest.tables.atomic_files import replacing
from bmaforest_flows.running.errors import RunError
from bmaforest_flows.running.private_folder import private_folder


@dataclass(frozen=True)
class Addresses:
    prefect_api: str = "http://127.0.0.1:4200/api"
    prefect: str = "http://127.0.0.1:4200"
    mlflow: str = "http://127.0.0.1:5000"
    mlflow_runs: str = ""

    def __str__(self) -> str:
        return f"Prefect  {self.prefect}\nMLflow   {self.mlflow_runs or self.mlflow}"


def last_addresses() -> Addresses:
    """For links, which should work the next time that the interfaces are started."""
    try:
        return Addresses(**json.loads(_file("json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return Addresses()


def live_addresses() -> Addresses | None:
    """None unless `bmaforest ui` is running for this folder."""
    try:
        with FileLock(_file("lock"), timeout=0):
            return None
    except Timeout:
        return last_addresses()


@contextmanager
def published(addresses: Addresses) -> Iterator[None]:
    """Let commands in this folder find the servers. The lock dies with this process."""
    with replacing(_file("json")) as scratch:
        scratch.write_text(json.dumps(asdict(addresses)), encoding="utf-8")
    lock = FileLock(_file("lock"), timeout=10)
    try:
        lock.acquire()
    except Timeout as error:
        raise RunError("Another 'bmaforest ui' has just started in this folder.") from error
    try:
        yield
    finally:
        lock.release()


def _file(suffix: str) -> Path:
    return private_folder("ui") / f"{hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16]}.{suffix}"
