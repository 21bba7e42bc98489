"""What a file's name says about it."""

import re
from pathlib import Path

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl", ".ndjson", ".json", ".arff", ".libsvm", ".sav"}
TABLE_SUFFIXES |= {".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xls", ".ods", ".sas7bdat", ".xpt", ".dta"}
TABLE_SUFFIXES |= {".xlsm", ".xlsb", ".orc", ".avro", ".sqlite", ".db"}


def format_suffix(path: Path) -> str:
    """The suffix before any that names a compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", path.name.lower())).suffix
