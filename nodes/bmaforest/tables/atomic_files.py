"""Writing an output whole or not at all."""

import os
import secrets
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bmaforest.errors import InputError

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path whose content reaches `path` only if the block succeeds.

    A file that is there keeps its mode and group, a link leads on, and a pipe is written into.
    """
    given = Path(path)
    try:
        if given.is_dir():
            raise InputError(f"{given} is a folder: give the name of a file to write.")
        earlier = given.stat() if given.exists() else None
        is_stream = earlier is not None and (not stat.S_ISREG(earlier.st_mode) or is_stdout(given))
        final = Path(os.path.realpath(given))
        folder = Path(tempfile.gettempdir()) if is_stream else final.parent
        folder.mkdir(parents=True, exist_ok=True)
        named = folder / f".{secrets.token_hex(6)}.partial"
        descriptor, scratch = _scratch(named, 0o666 if earlier is None else 0o600)
    except OSError as error:
        raise InputError(f"Cannot write {given}: {error.strerror}.") from error
    try:
        with os.fdopen(descriptor, "rb+") as written, _removed_if_terminated(named, scratch):
            yield scratch
            if is_stream:
                with open(os.dup(1) if is_stdout(given) else given, "wb") as stream:  # noqa: PTH123
                    shutil.copyfileobj(written, stream)
                return
            os.fsync(descriptor)
            if earlier is not None:
                _keep_access(scratch, earlier)
            if scratch != named:
                # With a folder's descriptor, Python asks for the call that can follow a link.
                os.link(scratch, named, src_dir_fd=descriptor, follow_symlinks=True)
        named.replace(final)
    finally:
        named.unlink(missing_ok=True)


def is_stdout(path: Path) -> bool:
    """Whether it is where this process prints, as /dev/stdout is."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


def _scratch(named: Path, mode: int) -> tuple[int, Path]:
    """Where Linux allows it, the file has no name, so that not even a kill leaves it behind."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            descriptor = os.open(named.parent, os.O_TMPFILE | os.O_RDWR, mode)
            return descriptor, _OPEN_FILES / str(descriptor)
    named.touch(mode, exist_ok=False)
    return os.open(named, os.O_RDWR), named


@contextmanager
def _removed_if_terminated(named: Path, scratch: Path) -> Iterator[None]:
    """SIGTERM runs no `finally`, unless the program handles it. Only the main thread may."""

    def remove_and_end(*_: object) -> None:
        with suppress(OSError):
            named.unlink()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    is_ours = scratch == named and threading.current_thread() is threading.main_thread()
    if is_ours := is_ours and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, remove_and_end)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _keep_access(scratch: Path, earlier: os.stat_result) -> None:
    # Only root may give a file away, and Windows and some network drives have neither.
    for owner in (-1, earlier.st_uid):
        with suppress(OSError, AttributeError):
            os.chown(scratch, owner, earlier.st_gid)
    with suppress(OSError):
        scratch.chmod(stat.S_IMODE(earlier.st_mode))
