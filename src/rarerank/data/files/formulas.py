"""Keep a spreadsheet from running the text of a CSV file."""

import polars as pl

_START = r"^\s*[-+=@]\s*\S"
# A signed number, with any currency or unit; dashes for a gap; a plain word such as -ve or -inf.
_HARMLESS = r"^\s*[-+](?:\s?\p{Sc}?[\d.,' \u{a0}\u{202f}]*\d\.?(?:[eE][-+]?\d+)?\s?[%\p{Sc}°]?\p{L}*|-*|\p{L}+)\s*$"


def formulas(text: pl.Series) -> pl.Series:
    """Which cells a spreadsheet would run.

    >>> formulas(pl.Series(["=1+1", "-A1", "-5", "-1.200,50 €", "--", "a=b"])).to_list()
    [True, True, False, False, False, False]
    """
    suspects = text.str.contains(_START).fill_null(False)
    return suspects & ~text.str.contains(_HARMLESS) if suspects.any() else suspects


def has_formulas(part: pl.DataFrame) -> bool:
    return bool(formulas(pl.concat([pl.Series(part.columns), *_text_columns(part)], rechunk=True)).any())


def made_inert(part: pl.DataFrame, with_names: bool) -> tuple[pl.DataFrame, int]:
    """The part with an apostrophe before each formula, and how many there were."""
    if not has_formulas(part):
        return part, 0
    columns, count = [], 0
    for cells in (pl.Series(part.columns if with_names else [], dtype=pl.String), *_text_columns(part)):
        found = formulas(cells)
        columns.append(cells.zip_with(~found, "'" + cells).alias(cells.name) if found.any() else cells)
        count += int(found.sum())
    names, *changed = columns
    return part.with_columns(changed).rename(dict(zip(part.columns, names, strict=False))), count


def _text_columns(part: pl.DataFrame) -> list[pl.Series]:
    text = (cells for cells in part.get_columns() if isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum))
    return [cells.cast(pl.String) for cells in text]
