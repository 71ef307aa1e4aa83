"""The model file: a zip of `model.json` and plain `.npy` arrays. See docs/data-and-files.md."""

import io
import json
import math
import os
import secrets
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from knothe.core.state import KINDS, Stateful

FORMAT = "knothe-model"
VERSION = 1
MANIFEST = "model.json"
MAX_MODEL_BYTES = 1_000_000_000
MAX_MANIFEST_BYTES = 50_000_000
MAX_ARRAYS = 50_000
ARRAY_KINDS = "biuf"  # booleans, integers and floats


def array_member(number: int) -> str:
    return f"arrays/{number}.npy"


def archive_bytes(root: Stateful) -> bytes:
    """The file's content. The same model always gives the same bytes."""
    arrays: list[np.ndarray] = []
    manifest = json.dumps({"format": FORMAT, "version": VERSION, "root": _encode(root, arrays)}).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(array_member(number)), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    if len(manifest) > MAX_MANIFEST_BYTES or len(arrays) > MAX_ARRAYS or buffer.tell() > MAX_MODEL_BYTES:
        raise ValueError(
            f"A model file holds at most {MAX_MODEL_BYTES:,} bytes in {MAX_ARRAYS:,} arrays, with "
            f"{MAX_MANIFEST_BYTES:,} of JSON. This one needs {buffer.tell():,} in {len(arrays):,}, "
            f"with {len(manifest):,}."
        )
    return buffer.getvalue()


def write_archive(path: str | PathLike[str], root: Stateful) -> None:
    """Write the file whole or not at all: a failure leaves what was at `path` as it was."""
    content, target = archive_bytes(root), Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(target.parent)!r} to save in.")
    draft = target.with_name(f".knothe-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if (
        isinstance(value, float | np.ndarray)
        and np.asarray(value).dtype.kind == "f"
        and np.isnan(value).any()
    ):
        raise ValueError("This model holds NaN, so it cannot be saved.")
    if isinstance(value, float) and math.isinf(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, Stateful) and getattr(value, "kind", None) in KINDS:
        return {"kind": value.kind, "state": _encode(value.state(), arrays)["dict"]}
    raise ValueError(f"A model file holds plain arrays and JSON, so it cannot hold a {type(value).__name__}.")
