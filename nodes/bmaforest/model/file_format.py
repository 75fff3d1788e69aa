"""`model.bmaf`: a zip archive of one JSON header and numpy arrays. See docs/model-format.md."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import field, fields, make_dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.model.forest import Forest, LevelBands
from bmaforest.model.integrity import check_contents, require
from bmaforest.model.link import Link
from bmaforest.model.migrations import migrated
from bmaforest.model.posterior import Posterior
from bmaforest.model.tree import LEVEL_SET_BYTES, Tree
from bmaforest.tables.atomic_files import replacing

FORMAT_VERSION = 3
HEADER = "model.json"
AMOUNT_FOLDER = "amount/"
MAX_HEADER_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30

# Type and number of dimensions. Node arrays hold every tree's nodes, one tree after another.
_NODE_ARRAYS = {
    "feature": ("<i4", 1),
    "threshold": ("<f8", 1),
    "level_set": ("<i4", 1),
    "missing_left": ("|b1", 1),
    "left": ("<i4", 1),
    "value": ("<f8", 2),
    "count": ("<f8", 1),
}
_ARRAYS = {
    **_NODE_ARRAYS,
    "level_sets": ("|u1", 2),
    "nodes_per_tree": ("<i8", 1),
    "level_sets_per_tree": ("<i8", 1),
    "weights": ("<f8", 1),
    "bias": ("<f8", 1),
}
_POSTERIOR_TYPES = ("<f4", "<f8", "<i4", "<i8")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    NotImplementedError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)


# The header holds what is needed to read the arrays, and every field that is not an array.
_PLAIN_PARTS = {
    part.name: part
    for part in fields(Contents)
    if part.name not in ("forest", "amount_forest", "posterior")
}
_Header = make_dataclass(
    "_Header",
    [
        ("format_version", int),
        ("link", Link),
        ("has_posterior", bool),
        ("level_bands", tuple[LevelBands, ...], field(default=())),
        *((name, part.type, field(default=part.default)) for name, part in _PLAIN_PARTS.items()),
    ],
    kw_only=True,
)
_HEADER_JSON: TypeAdapter[Any] = TypeAdapter(_Header)


class _NewerFormat(Exception):
    pass


def write_contents(contents: Contents, path: str | os.PathLike[str]) -> None:
    """Write atomically. The same model always gives the same bytes."""
    header = _Header(
        format_version=FORMAT_VERSION,
        link=contents.forest.link,
        has_posterior=contents.posterior is not None,
        level_bands=contents.forest.level_bands,
        **{name: getattr(contents, name) for name in _PLAIN_PARTS},
    )
    text = _HEADER_JSON.dump_json(header)
    arrays = _flatten(contents)
    unpacked = len(text) + sum(array.nbytes + 128 for array in arrays.values())
    if unpacked > MAX_UNPACKED_BYTES or len(text) > MAX_HEADER_BYTES:
        raise InputError(f"The model is too large to save: {_limits()}. Use fewer trees.")
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(HEADER, "w") as member:
            member.write(text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_contents(path: str | os.PathLike[str]) -> Contents:
    """Read and check a model file. Nothing in it is ever executed."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive)
    except _NewerFormat as newer:
        raise InputError(
            f"{path} has model format version {newer}, and this bmaforest reads up to version "
            f"{FORMAT_VERSION}. Upgrade bmaforest."
        ) from None
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except MemoryError:
        raise InputError(f"{path} unpacks to more than the memory that is free.") from None
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or is not a model file: {_cause(error)}.") from error


def _forest_arrays(forest: Forest, folder: str = "") -> dict[str, NDArray[Any]]:
    parts: dict[str, Any] = {
        part.name: np.concatenate([getattr(tree, part.name) for tree in forest.trees])
        for part in fields(Tree)
    }
    parts["nodes_per_tree"] = [len(tree.feature) for tree in forest.trees]
    parts["level_sets_per_tree"] = [len(tree.level_sets) for tree in forest.trees]
    parts["weights"], parts["bias"] = forest.weights, forest.bias
    return {
        folder + name: np.ascontiguousarray(parts[name], kind)
        for name, (kind, _) in _ARRAYS.items()
    }


def _flatten(contents: Contents) -> dict[str, NDArray[Any]]:
    arrays = _forest_arrays(contents.forest)
    if contents.amount_forest is not None:
        arrays |= _forest_arrays(contents.amount_forest, AMOUNT_FOLDER)
    if contents.posterior is not None:
        for part in fields(Posterior):
            array = getattr(contents.posterior, part.name)
            arrays[f"posterior/{part.name}"] = np.ascontiguousarray(array)
    return arrays


def _read(archive: zipfile.ZipFile) -> Contents:
    members = archive.infolist()
    require(
        all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in members),
        "it uses an unknown compression",
    )
    require(
        sum(entry.file_size for entry in members) <= MAX_UNPACKED_BYTES
        and archive.getinfo(HEADER).file_size <= MAX_HEADER_BYTES,
        _limits(),
    )
    with archive.open(HEADER) as member:
        plain = json.loads(member.read(archive.getinfo(HEADER).file_size))
    version = plain["format_version"]
    require(isinstance(version, int) and version >= 1, "it has no format version")
    if version > FORMAT_VERSION:
        raise _NewerFormat(version)
    header = _HEADER_JSON.validate_python(plain)
    parts = {name: getattr(header, name) for name in _PLAIN_PARTS}
    forest = replace(_read_forest(archive, header.link), level_bands=header.level_bands)
    if header.decisions and any(amount.is_predicted for amount in header.decisions.amounts):
        parts["amount_forest"] = _read_forest(archive, Link("value"), AMOUNT_FOLDER)
    if header.has_posterior:
        names = [f"posterior/{part.name}" for part in fields(Posterior)]
        arrays = (_read_array(archive, name, _POSTERIOR_TYPES) for name in names)
        parts["posterior"] = Posterior(*arrays)
    forest = replace(forest, adds_formula=bool(parts["schema"].derived.formula))
    contents = Contents(forest=forest, **parts)
    check_contents(contents)
    return migrated(contents, version)


def _read_forest(archive: zipfile.ZipFile, link: Link, folder: str = "") -> Forest:
    arrays = {}
    for name, (kind, dimensions) in _ARRAYS.items():
        arrays[name] = _read_array(archive, folder + name, (kind,))
        require(arrays[name].ndim == dimensions, f"its array {name} has the wrong shape")
    return Forest(_split_trees(arrays), arrays["weights"], arrays["bias"], link)


def _read_array(archive: zipfile.ZipFile, name: str, types: tuple[str, ...]) -> NDArray[Any]:
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as member:
        # The shape is held against the entry's size before numpy allocates what it claims.
        require(npy.read_magic(member) == (1, 0), f"its array {name} has an unknown layout")
        shape, by_column, kind = npy.read_array_header_1_0(member)
        require(kind.str in types and not by_column, f"its array {name} has the wrong type")
        require(
            math.prod(shape) * kind.itemsize == entry.file_size - member.tell(),
            f"its array {name} has the wrong length",
        )
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)


def _split_trees(arrays: dict[str, NDArray[Any]]) -> tuple[Tree, ...]:
    nodes, sets = arrays["nodes_per_tree"], arrays["level_sets_per_tree"]
    require(0 < len(nodes) == len(sets) <= 1_000_000, "its list of trees is wrong")
    require(arrays["level_sets"].shape[1] == LEVEL_SET_BYTES, "its level sets have the wrong size")
    require((arrays["missing_left"].view(np.uint8) <= 1).all(), "a flag is neither 0 nor 1")
    pieces = {}
    for name in (*_NODE_ARRAYS, "level_sets"):
        sizes = sets if name == "level_sets" else nodes
        require(
            sizes.min() >= 0 and sum(sizes.tolist()) == len(arrays[name]),
            f"its array {name} does not match its trees",
        )
        pieces[name] = np.split(arrays[name], np.cumsum(sizes)[:-1])
    return tuple(
        Tree(**{name: split[index] for name, split in pieces.items()})
        for index in range(len(nodes))
    )


def _limits() -> str:
    return (
        f"a model may unpack to {MAX_UNPACKED_BYTES // 2**30} GB, "
        f"and its header to {MAX_HEADER_BYTES // 2**20} MB"
    )


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"its header is wrong at {'.'.join(map(str, error.errors()[0]['loc']))!r:.80}"
    if isinstance(error, KeyError):
        return "a part of it is missing"
    return " ".join(str(error).split())[:200] or "it ends too soon"
