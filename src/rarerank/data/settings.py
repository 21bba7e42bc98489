"""The tuned numbers behind the reading of columns and labels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The first rows decide a column's kind. This many show a spelling that one cell in a thousand has.
    sample_rows: int = 20_000
    # A column with fewer values in those rows is read further, as a few values may all look like numbers by chance.
    enough_values: int = 50
    # Digits stored as text are searched this far for a word such as '?', which shows that they are numbers.
    most_rows_of_digits: int = 1_000_000
    # Unreadable cells are strays to refuse, and not levels such as '5 or more', up to this share of the cells ...
    stray_cells: float = 0.05
    # ... or of the distinct values.
    stray_values: float = 1 / 9
    # Above this share of numbers with a leading zero, the column holds codes. An odd 07 is only a way to type 7.
    padded_codes: float = 0.01
    # Long whole numbers are amounts if their quartiles differ by this factor. Those of random codes differ by 3.
    code_spread: float = 5.0
    # So few distinct numbers lose little by being read as levels, and get no warning.
    harmless_levels: int = 20
    # Lists are an embedding where this share of them is equally long. The others are refused by row.
    even_lists: float = 0.9
    # Neither of two classes is rare if one has at most this many times the other's rows.
    even_classes: int = 2

    # Up to this many rows, converting cell by cell beats each library's cost for a column.
    few_rows: int = 8
    # Likewise, Python cleans or searches this many strings before a polars query would have started.
    few_values: int = 200
    # A file whose typed values fit in this much memory is parsed only once: about two million rows of 20 columns.
    kept_bytes: int = 400 * 2**20

    # With fewer rows, any column's values may all differ.
    identifier_rows: int = 30
    # The share of an identifier's values that are distinct, which allows for a few rows entered twice ...
    identifier_distinct: float = 0.98
    # ... but not for a value that recurs more often than this.
    identifier_repeats: int = 10
    # Whole numbers are identifiers if random ones in the same range would have collided this often.
    identifier_collisions: int = 10


SETTINGS = Settings()
