"""Opening a table's workbench, and serving it until it is stopped."""

import errno
import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from filelock import FileLock, Timeout

from bmaforest.errors import InputError
from bmaforest.runs.training import prepare
from bmaforest.settings import Settings
from bmaforest.settings.database_urls import Url
from bmaforest.workbench.bench import Bench
from bmaforest_flows.workbench.app import HOST, make_app
from bmaforest_flows.workbench.session import Session
from bmaforest_flows.workbench.trainer import Trainer

USUAL_PORT = 8770
_PORTS_TRIED = 20


@dataclass(frozen=True)
class Workbench:
    """warnings: those of reading the table. serve: returns when `server.should_exit` is set."""

    address: str
    warnings: tuple[str, ...]
    server: uvicorn.Server
    serve: Callable[[], None]


@contextmanager
def opened_workbench(
    table: Path | Url, settings_file: Path, flags: Mapping[str, Any], out: Path, port: int | None
) -> Iterator[Workbench]:
    """`flags` are settings that override the file's. Port 0 is any that is free."""
    sources: list[str] = []
    warnings: list[str] = []

    def open_bench(settings: Settings) -> Bench:
        prepared = prepare(table, settings)
        sources.append(prepared.source)
        warnings.extend(prepared.intake.warnings)
        return Bench(prepared.intake, prepared.settings)

    with _listening(port) as listener, _only_one(settings_file):
        session, trainer = (
            Session(settings_file, flags, open_bench),
            Trainer(table, settings_file, out),
        )
        session.view(None)
        port = listener.getsockname()[1]
        app = make_app(session, trainer, sources[0], port)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")
        server = uvicorn.Server(config)
        try:
            yield Workbench(
                f"http://{HOST}:{port}/", tuple(warnings), server, lambda: server.run([listener])
            )
        finally:
            trainer.stop()


@contextmanager
def _listening(port: int | None) -> Iterator[socket.socket]:
    """The usual port lets a page that is still open find a workbench that was started again."""
    for tried in range(USUAL_PORT, USUAL_PORT + _PORTS_TRIED) if port is None else [port]:
        try:
            listener = socket.create_server((HOST, tried))
        except OSError as error:
            if port is None and error.errno == errno.EADDRINUSE:
                continue
            cause = os.strerror(error.errno or 0)
            raise InputError(f"Cannot use port {tried}: {cause}. Give another --port.") from error
        with listener:
            yield listener
        return
    raise InputError(f"The ports from {USUAL_PORT} are all in use. Give a --port.")


@contextmanager
def _only_one(settings_file: Path) -> Iterator[None]:
    """The lock dies with the process, however that ends."""
    folder = settings_file.parent
    is_new = not folder.exists()
    lock = FileLock(settings_file.with_name(f".{settings_file.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another workbench has {settings_file} open. Use its page, or stop it first."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
