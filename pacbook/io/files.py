"""Reading text, writing atomically, and the versioned archive behind every saved object."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

from pacbook.checks import limit

PathLike = str | os.PathLike[str]
FORMULA = r"[-=+@\t\r]"  # a spreadsheet runs text that starts so, unless a quote comes first


def read_text(path: PathLike, max_bytes: int) -> str:
    """A file's text, with plain line ends."""
    file = Path(path).expanduser()
    limit(f"{path}, in bytes", file.stat().st_size, max_bytes)
    return decoded(path, file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")


def decoded(path: PathLike, content: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252 text, without its BOM."""
    # Tables and mazes are no prose, so no reading is too messy, and Unicode is preferred.
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=np.inf
    )
    text = str(min(readings, key=lambda reading: reading.encoding == "cp1252", default="\0"))
    if "\0" in text:
        raise ValueError(f"{path}: binary data, or text that is not UTF-8, UTF-16 or Windows-1252")
    return text


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes, in the same mode."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        if replacing := target.is_file():
            scratch.touch(0o600)
        yield scratch
        if replacing:
            shutil.copymode(target, scratch)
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
    if not is_archive(path):
        raise ValueError(f"{path}: NumPy arrays that pacbook did not save, and no saved {kind}")
    with _opened(path) as archive:
        arrays = dict(archive)
        header = json.loads(str(arrays.pop("pacbook")))
    if header["kind"] != kind:
        raise ValueError(f"{path}: holds a saved {header['kind']}, not a saved {kind}")
    if header["version"] > version:
        raise ValueError(
            f"{path}: {kind} format {header['version']} is newer than the {version} that this "
            "pacbook reads; upgrade pacbook"
        )
    return header["details"], arrays


def is_archive(path: PathLike) -> bool:
    """Whether `save_archive` wrote this .npz file."""
    with _opened(path) as archive:
        return "pacbook" in archive


@contextmanager
def _opened(path: PathLike) -> Iterator[np.lib.npyio.NpzFile]:
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError) as error:
            raise ValueError(f"{path}: cut off, damaged or not an .npz file") from error
