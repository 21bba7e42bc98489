"""What a user may say about how to read a file. It imports nothing heavy, as --help needs it."""

import codecs
from dataclasses import dataclass

from rarerank.errors import RareRankError

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Reading:
    """Each field is the command line's option of the same name. A model remembers those of its training file."""

    encoding: str = "utf-8"
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # counting from 1, or 0 for a file without a header
    skip_rows: int = 0
    skip_footer: int = 0
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_format: str | None = None
    checksum: int = 0  # no option: it lets a model know the very file whose rows were skipped

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise RareRankError(f"--encoding {self.encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from error
        mark = _SEPARATOR_WORDS.get(self.separator or "", self.separator)
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n' or mark.isalnum()):
            raise RareRankError(f"--separator must be one ASCII mark, such as ';', or tab or space, not {mark!r}.")
        if min(self.header_row or 0, self.skip_rows, self.skip_footer) < 0:
            raise RareRankError("--header-row, --skip-rows and --skip-footer cannot be negative.")
        object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
        object.__setattr__(self, "separator", mark)
        object.__setattr__(
            self, "missing", (self.missing,) if isinstance(self.missing, str) else tuple(self.missing or ())
        )
