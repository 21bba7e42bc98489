"""The files that make up a table in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from rarerank.errors import RareRankError

_NOTES = re.compile(r"(?i)[._].*|(readme|license|manifest)(\.\w+)?|.*\.(md|crc|log|html|model|onnx|ya?ml|py|ipynb)")
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def folder_files(folder: Path) -> list[Path]:
    """Every file at any depth that is not a note, with part.2 before part.10. Links are followed."""
    for parent in folder.resolve().parents:
        _refuse_logged_table(parent)
    files = [path for path in folder_entries(folder) if not path.is_dir() and not _is_empty(path)]
    if not files:
        raise RareRankError(f"The folder {folder} holds no tables.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix()))


def folder_entries(folder: Path) -> list[Path]:
    """The files that `folder_files` considers, and the folders on the way to them."""
    return list(_walk(folder, {}))


def _is_empty(file: Path) -> bool:
    """Spark leaves an empty part for each task that had no rows."""
    return file.exists() and not file.stat().st_size


def partition_of(path: Path) -> dict[str, str | None]:
    """The columns that folders named key=value give to a file."""
    pairs = (map(unquote, step.split("=", 1)) for step in path.parent.parts if "=" in step)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _walk(path: Path, seen: dict[str, Path]) -> Iterator[Path]:
    if (first := seen.setdefault(os.path.realpath(path), path)) != path:
        raise RareRankError(f"{path} and {first} are the same, so their rows would count twice. Remove the link.")
    yield path
    if not path.is_dir():
        return
    _refuse_logged_table(path)
    for entry in sorted(path.iterdir()):
        # Spark too skips names that start with _, unless they name a partition.
        if not _NOTES.fullmatch(entry.name) or ("=" in entry.name and entry.is_dir()):
            yield from _walk(entry, seen)


def _refuse_logged_table(folder: Path) -> None:
    for log, kind in _LOGS.items():
        if any(folder.glob(log)):
            raise RareRankError(
                f"{folder} is a table of {kind}, whose files also hold deleted and outdated rows. "
                f"Read it with a library for {kind}, and save the live rows as Parquet."
            )
