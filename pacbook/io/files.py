"""Reading text, writing atomically, and the versioned archive behind every saved object."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

PathLike = str | os.PathLike[str]
FORMULA = r"[-=+@\t\r]"  # a spreadsheet runs text that starts so, unless a quote comes first


def read_text(path: PathLike, max_bytes: int) -> str:
    """A UTF-8 file's text, without a BOM and with plain line ends."""
    size = Path(path).stat().st_size
    if size > max_bytes:
        raise ValueError(f"{path}: {size:,} bytes is past the limit of {max_bytes:,}")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text (byte {error.start}); save as UTF-8") from None


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def save_archive(
    path: PathLike, kind: str, version: int, details: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write arrays and JSON details as one .npz file, marked with its kind and format version."""
    header = json.dumps({"kind": kind, "version": version, "details": details})
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, pacbook=np.array(header), **arrays)


def load_archive(
    path: PathLike, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The details and arrays that `save_archive` wrote."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(str(arrays.pop("pacbook")))
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError) as error:
            raise ValueError(f"{path}: cut off, damaged or not a saved pacbook {kind}") from error
    if header["kind"] != kind:
        raise ValueError(f"{path}: holds a saved {header['kind']}, not a saved {kind}")
    if header["version"] > version:
        raise ValueError(
            f"{path}: {kind} format {header['version']} is newer than the {version} that this "
            "pacbook reads; upgrade pacbook"
        )
    return header["details"], arrays
