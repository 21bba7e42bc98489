"""Output paths, checked before any long work."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rarerank.data.files.folders import folder_entries
from rarerank.data.files.suffixes import TABLE_SUFFIXES, format_suffix
from rarerank.errors import RareRankError


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None], are_tables: bool = False) -> None:
    """Refuse a path that cannot be written, or whose writing would change an input or another output.

    A model or a report never replaces a table: that is a slip of the keyboard, and the table may be the only copy.
    """
    sources = [Path("/dev/stdin" if name == "-" else name) for name in inputs if name]
    # A folder's files may be links, and so may the folders in it.
    sources += [path for folder in sources if folder.is_dir() for path in folder_entries(folder)]
    sources = list(filter(Path.exists, sources))
    written: list[Path] = []
    for name in (name for name in outputs if name is not None):
        path = Path(os.path.realpath(name))
        if name in ("", "-"):
            raise RareRankError(f"This output needs the name of a file, not {name!r}.")
        if path.is_dir() or name.endswith(("/", os.sep)):
            raise RareRankError(f"Cannot write {name}: it is a folder.")
        if Path(name).exists() and not Path(name).is_file():
            continue  # a pipe or a device
        if not path.parent.is_dir():
            raise RareRankError(f"Cannot write {name}: there is no folder {Path(name).parent}.")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise RareRankError(f"Cannot write {name}: permission denied.")
        for source in sources:
            if source.resolve() in (*path.parents, Path(name).parent.resolve()):
                raise RareRankError(f"Cannot write {name}: it would become part of the input folder {source}.")
            if path.exists() and path.samefile(source):
                raise RareRankError(f"Cannot write {name}: it is also an input. Choose another name.")
        if not are_tables and _holds_table(path):
            raise RareRankError(f"Cannot write {name}: it would replace a table. Choose another name.")
        if path in written:
            raise RareRankError(f"Cannot write two outputs to {name}. Give each its own name.")
        written.append(path)


def _holds_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(4096)
    is_ours = b'"format":"rarerank"' in start or start.lower().startswith(b"<!doctype html")
    looks_like_table = re.match(rb"PAR1|ARROW1|(?:[^\0\n,;\t|]*+[,;\t|][^\0\n]*+\n){2}", start) is not None
    return bool(start) and not is_ours and (looks_like_table or format_suffix(path) in TABLE_SUFFIXES)
