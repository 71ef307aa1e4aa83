"""Read a model file. It may come from anyone, so nothing in it is run and everything is checked."""

import importlib
import io
import json
import math
import struct
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from knothe.core.archive import (
    ARRAY_KINDS,
    FORMAT,
    MANIFEST,
    MAX_ARRAYS,
    MAX_MANIFEST_BYTES,
    MAX_MODEL_BYTES,
    VERSION,
    array_member,
)
from knothe.core.model import Model
from knothe.core.state import KINDS
from knothe.data.npy import read_npy

_MAX_DEPTH = 100
_BROKEN_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    OSError,
)
# What a class may raise when a file hands it a field of the wrong type or shape.
_BAD_STATE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    AssertionError,
    RuntimeError,
)


def load(source: str | PathLike[str] | bytes) -> Model:
    """The model that `save` wrote, from a path or from the file's bytes."""
    name = "The file" if isinstance(source, bytes) else repr(Path(source).name)
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{name} is not a Knothe model file.")
        _check_size(name, "bytes", file.seek(0, io.SEEK_END), MAX_MODEL_BYTES)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_model(archive, name)
        except (*_BROKEN_ZIP, UnicodeError) as error:
            raise ValueError(f"{name} is cut off or damaged: {error}") from error


def _check_size(name: str, unit: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{name} is too large: a model file holds at most {limit:,} {unit}, got {size:,}.")


def _read_model(archive: zipfile.ZipFile, name: str) -> Model:
    members = archive.infolist()
    if MANIFEST not in archive.namelist():
        raise ValueError(f"{name} is not a Knothe model file: it holds no {MANIFEST}.")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError(f"{name} is damaged: its members must be stored or deflated.")
    _check_size(name, "arrays", len(members) - 1, MAX_ARRAYS)
    _check_size(name, "bytes, unpacked", sum(member.file_size for member in members), MAX_MODEL_BYTES)
    _check_size(name, "bytes of JSON", archive.getinfo(MANIFEST).file_size, MAX_MANIFEST_BYTES)
    try:
        manifest = json.loads(_read_member(archive, MANIFEST))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged: {MANIFEST} is not JSON ({error}).") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ValueError(f"{name} is not a Knothe model file: {MANIFEST} names another format.")
    version = manifest.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} is from a newer Knothe: it has format version {version}, and this one reads up to "
            f"{VERSION}. Upgrade Knothe."
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError(f"the version must be a whole number from 1, got {version!r:.40}.")
        with np.errstate(all="ignore"):
            model = _Decoder(archive).decode(manifest["root"], 0)
        if not isinstance(model, Model):
            raise ValueError(f"expected a model, got a {type(model).__name__}.")
    except _BAD_STATE as error:
        cause = f"it lacks {error}." if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{name} does not hold a valid model: {cause:.300}") from error
    return model


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)  # a bare read() would inflate past that size


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.used: set[int] = set()

    def decode(self, node: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_DEPTH} deep.")
        match node:
            case float() if not math.isfinite(node):
                raise ValueError(f"it holds the number {node}.")
            case None | bool() | int() | float() | str():
                return node
            case list():
                return tuple(self.decode(item, depth + 1) for item in node)
            case {"float": "inf" | "-inf" as text}:
                return float(text)
            case {"array": int(number)}:
                return self._array(number)
            case {"dict": dict(items)}:
                return {key: self.decode(item, depth + 1) for key, item in items.items()}
            case {"kind": str(kind), "state": dict(state)}:
                if kind.startswith("tt."):
                    importlib.import_module("knothe.tt")
                if kind not in KINDS:
                    raise ValueError(f"the kind {kind!r:.60} is unknown. It may need a newer Knothe.")
                built = KINDS[kind].from_state(self.decode({"dict": state}, depth))
                if isinstance(built, Model):
                    _try_out(built)
                return built
        raise ValueError(f"the entry {node!r:.60} means nothing.")

    def _array(self, number: int) -> np.ndarray:
        if number in self.used:  # or a small file could fill any amount of memory
            raise ValueError(f"array {number} is used twice.")
        self.used.add(number)
        array = read_npy(_read_member(self.archive, array_member(number)))
        if array.dtype.kind not in ARRAY_KINDS:
            raise ValueError(f"array {number} must hold real numbers, got {array.dtype}.")
        if np.isnan(array).any():
            raise ValueError(f"array {number} holds NaN.")
        return array.astype(array.dtype.newbyteorder("="))


def _try_out(model: Model) -> None:
    """Stages check their own fields. This catches what only shows in use, such as an infinite weight."""
    if not model.dim or len(set(model.columns)) < model.dim:
        raise ValueError(f"it needs a different name for each column, got {model.columns}.")
    x = model.inverse(np.outer([-0.5, 0.0, 0.5], np.ones(model.dim)))
    if not (
        np.isfinite(x).all() and np.isfinite(model.evaluate(x)).all() and np.isfinite(model.log_det(x)).all()
    ):
        raise ValueError("its map is not finite.")
    if np.isnan(model.pullback_logpdf(x)).any():
        raise ValueError("its density is NaN.")
