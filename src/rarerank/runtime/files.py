"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rarerank.errors import RareRankError

scratch_files: set[Path] = set()  # those in use, for a process that has to end without unwinding


def remove_scratch_files() -> None:
    for path in list(scratch_files):
        path.unlink(missing_ok=True)


def start_saving(file: IO[bytes]) -> None:
    """Ask Linux to write out what `file` holds so far, so that little is left to wait for at the end."""
    with suppress(AttributeError, OSError):  # another system, or not a file
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def atomic_path(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `destination` only if the block ends without an error."""
    target = Path(destination)
    if target.is_dir():
        raise RareRankError(f"Cannot write {destination}: it is a folder.")
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        yield target
        return
    target = target.resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    scratch_files.add(scratch)
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise RareRankError(f"Cannot write {destination}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()
        scratch_files.discard(scratch)
