"""Which reader a file needs. The content decides, since standard input and many parts of folders have no suffix."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace

from rarerank.data.files.delimited import Delimited
from rarerank.data.files.json_lines import JsonArray, JsonLines
from rarerank.data.files.reading import Reading
from rarerank.data.files.source import File, Source
from rarerank.data.files.suffixes import format_suffix
from rarerank.errors import RareRankError

# How each format starts.
_BINARY = {
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\0",
    "stream": rb"\xff\xff\xff\xff",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0",
    "sav": rb"\$FL[23]@",
}
_TEXT = {
    "arff": r"(?i)\s*+(?:%.*+\s*+)*+@relation",
    "lines": r"\s*\{",
    "array": r"\s*\[\s*[\[{]",
    "libsvm": r"(?:#.*+\s++|[-+]?[\d.]++ *+\n++)*+[-+]?[\d.]+(?:[ \t]+(?:qid|\d+):[-+\d.eE]+)+\s*(?:#|\n|\Z)",
}
# A damaged file is refused by the reader that its name asks for.
_SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook", ".arff": "arff", ".json": "array"}
_SUFFIXES |= {".jsonl": "lines", ".ndjson": "lines", ".libsvm": "libsvm", ".svmlight": "libsvm"}


def open_source(file: File, reading: Reading, expected: Sequence[str] = ()) -> Source:
    """`expected` are the columns that a model needs. Readers with slow imports are imported only for their files."""
    kind = _format(file)
    if reading.sheet is not None and kind != "workbook":
        raise RareRankError(f"--sheet is for workbooks, and {file.name} is not one.")
    match kind:
        case "delimited":
            is_tsv = reading.separator is None and format_suffix(file.path) == ".tsv"
            return Delimited(file, replace(reading, separator="\t") if is_tsv else reading)
        case "workbook":
            from rarerank.data.files.workbook import Workbook

            return Workbook(file, reading)
    if reading.header_row == 0 or reading.skip_rows or reading.skip_footer:
        raise RareRankError(f"{file.name} is neither CSV nor a workbook, so it has no header or footer to skip.")
    match kind:
        case "lines":
            return JsonLines(file)
        case "array":
            return JsonArray(file)
        case "parquet" | "feather" | "stream":
            from rarerank.data.files.arrow import Feather, Parquet

            return Parquet(file) if kind == "parquet" else Feather(file, is_stream=kind == "stream")
        case "arff":
            from rarerank.data.files.arff import Arff

            return Arff(file)
        case "libsvm":
            from rarerank.data.files.libsvm import Libsvm

            return Libsvm(file, expected)
    from rarerank.data.files.statistical import Statistical

    return Statistical(file, kind)


def _format(file: File) -> str:
    with file.binary() as stream:
        start = stream.read(2**16)
    if not start:
        raise RareRankError(f"{file.name} is empty.")
    text = start.removeprefix(codecs.BOM_UTF8).decode(file.encoding, "replace").replace("\r", "\n")
    found = [kind for kind, mark in _BINARY.items() if re.match(mark, start)]
    found += [kind for kind, mark in _TEXT.items() if re.match(mark, text)]
    if kind := found[0] if found else _SUFFIXES.get(format_suffix(file.path)):
        return kind
    is_wide_text = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not start[1:16:2].strip(b"\0")
    controls = len(re.findall("[\0-\x08\x0e-\x1a]", text))
    if (controls > 2 + len(text) / 100 and not is_wide_text) or start.startswith(b"%PDF-"):
        raise RareRankError(f"{file.name} is in a binary format that rarerank cannot read. Save it as Parquet or CSV.")
    if controls > len(text) / 4:
        raise RareRankError(f"{file.name} is not {file.encoding} text. Try --encoding utf-16.")
    return "delimited"
