"""Save and load a model as one safetensors file. docs/deployment.md describes the format."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from rarerank.errors import RareRankError
from rarerank.model.model import Model
from rarerank.model.records import flatten, rebuild
from rarerank.model.upgrades import upgrade
from rarerank.runtime.files import atomic_path
from rarerank.runtime.records import require

FORMAT_VERSION = 2
MAX_BYTES = 2 << 30
_RECORDS = "records"  # the array that holds the JSON


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    arrays: dict[str, np.ndarray] = {}
    records = json.dumps(flatten(model, arrays), separators=(",", ":"))
    arrays[_RECORDS] = np.frombuffer(records.encode(), dtype=np.uint8)
    header = {"format": "rarerank", "version": str(FORMAT_VERSION), "sha256": _digest(arrays)}
    content = _with_sorted_header(safetensors.numpy.save(arrays, header))
    _check_size(len(content), path)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def load_model(path: str | os.PathLike[str]) -> Model:
    if not Path(path).is_file():
        raise RareRankError(f"Cannot read the model {path}: there is no such file.")
    _check_size(Path(path).stat().st_size, path)
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            _check_header(header, path)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise RareRankError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except RareRankError:
        raise
    except (SafetensorError, TypeError, AttributeError, ValueError) as error:  # a dtype or shape that NumPy lacks
        raise RareRankError(f"{path} is damaged, or is not a rarerank model ({error}).") from error
    if header.get("sha256") != _digest(arrays):
        raise RareRankError(f"The model {path} is damaged: its contents do not match its checksum.")
    try:
        records = json.loads(arrays.pop(_RECORDS).tobytes())
        upgrade(records, arrays, int(header["version"]))
        model = rebuild(records, Model, arrays)
        require(not arrays, "an array belongs to nothing")
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise RareRankError(f"The model {path} is damaged. {error}") from error
    return model


def _with_sorted_header(content: bytes) -> bytes:
    """safetensors writes its header's keys in a random order, and equal models should give equal files."""
    length = int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8 : 8 + length]), sort_keys=True, separators=(",", ":"))
    return content[:8] + header.encode().ljust(length) + content[8 + length :]


def _check_header(header: dict[str, str], path: object) -> None:
    if header.get("format") != "rarerank":
        raise RareRankError(f"{path} is not a rarerank model.")
    if header.get("version") not in [str(version) for version in range(1, FORMAT_VERSION + 1)]:
        raise RareRankError(
            f"The model {path} has format version {header.get('version')}, and this release reads versions "
            f"up to {FORMAT_VERSION}. Upgrade rarerank."
        )


def _check_size(size: int, path: object) -> None:
    if size > MAX_BYTES:
        raise RareRankError(f"The model {path} takes {size:,} bytes, and the limit is {MAX_BYTES:,}.")


def _digest(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
