"""Putting a run's files where the user asked, and never losing a trained model."""

import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmaforest.errors import InputError
from bmaforest.scoring.model import Model
from bmaforest.tables.atomic_files import replacing
from bmaforest_flows.running.errors import AfterTrainingError, RunError
from bmaforest_flows.tracking.places import (
    MODEL_FILE,
    REPORT_FILE,
    SETTINGS_FILE,
    SETTINGS_HEADER,
    SUMMARY_FILE,
)
from bmaforest_flows.tracking.runs import Tracker

_TRAINING = "train"
# By a key that only this kind's summary has.
_KINDS = {
    "preset": _TRAINING,
    "validation": "validate",
    "periods": "monitor",
    "results": "friedman",
}


def write_json(value: Any, path: Path) -> None:
    with replacing(path) as scratch:
        text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
        scratch.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace")


def copy_out(folder: Path, out: Path) -> Path:
    """Copy a run's files, keeping those of another kind of run. Returns the report's path.

    In a shared folder the plain names are training's, or else the first comer's. The other kind
    has its name in front, as in monitor-report.html.
    """
    kind, holder = _kind(folder), _kind(out)
    names = {file.name: file.name for file in sorted(folder.iterdir())}
    if SETTINGS_FILE in names and _is_users_own(out / SETTINGS_FILE):
        names[SETTINGS_FILE] = f"{kind}-{SETTINGS_FILE}"
    try:
        for name in (REPORT_FILE, SUMMARY_FILE) if holder not in (None, kind) else ():
            if kind != _TRAINING:
                names[name] = f"{kind}-{name}"
            elif (out / name).exists():
                (out / name).replace(out / f"{holder}-{name}")
        for source, name in names.items():
            with replacing(out / name) as scratch:
                shutil.copyfile(folder / source, scratch)
    except OSError as error:
        raise RunError(f"Cannot write {out / name}: {error.strerror}.") from error
    return out / names[REPORT_FILE]


def publish_files(
    write: Callable[[Path], object], tracker: Tracker, out: str | Path | None
) -> Path | None:
    """`write` fills a folder, which goes to `out` first, since MLflow may fail."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        report = copy_out(Path(folder), Path(out).expanduser()) if out else None
        tracker.log_folder(Path(folder))
    return report


def _is_users_own(settings_file: Path) -> bool:
    with suppress(OSError):
        return not settings_file.read_bytes().startswith(SETTINGS_HEADER.rstrip().encode())
    return settings_file.exists()


def _kind(folder: Path) -> str | None:
    """Which kind of run wrote the report in this folder, if any."""
    with suppress(OSError, ValueError, TypeError):
        summary = json.loads((folder / SUMMARY_FILE).read_bytes())
        return next((kind for key, kind in _KINDS.items() if key in summary), None)
    # The summary is gone or damaged, but a report beside a model is still worth keeping.
    has_both = (folder / MODEL_FILE).exists() and (folder / REPORT_FILE).exists()
    return _TRAINING if has_both else None


def rescue(model: Model, out: Path | None) -> Path | None:
    """Save the model in the first place that takes it, under a name that replaces nothing."""
    name = f"model-{str(model.origin.mlflow_run_id)[:8]}.bmaf"
    for place in (lambda: out or Path.cwd(), Path.cwd, Path.home, tempfile.mkdtemp):
        with suppress(OSError, InputError, RuntimeError):
            path = Path(place(), name)
            model.save(path)
            return path
    return None


def with_whereabouts(error: Exception, model_file: Path | None) -> RunError:
    """The fault that ended a run after training, and where its model is."""
    cause = str(error).partition("\n")[0]
    if isinstance(error, OSError) and error.strerror:
        cause = f"Cannot write {error.filename or 'the results'}: {error.strerror}"
    elif not isinstance(error, RunError | InputError):
        cause = f"The run failed after training ({type(error).__name__}: {cause})"
    kept = f"is saved as {model_file}" if model_file else "could not be saved anywhere"
    return AfterTrainingError(f"{cause.rstrip('.')}.", f"The trained model {kept}.")
