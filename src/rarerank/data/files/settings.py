"""The tuned numbers of reading and writing files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    part_rows: int = 250_000  # enough to hide the cost of each call, and little beside a sample's memory
    part_bytes: int = 32 * 2**20  # the same bound for wide rows
    block_bytes: int = 2**22  # of text parsed at once; larger blocks are no faster, as each takes fresh pages of memory
    block_columns: int = 1000  # each so many add a block's bytes, since every column of a part has a fixed cost
    cell_characters: int = 2**22  # a longer cell is far more likely a quote that was never closed
    max_columns: int = 20_000
    head_rows: int = 50  # searched for the header and the separator; titles are shorter than this
    head_bytes: int = 2**18  # keeps that search quick where rows are very long
    header_fill: float = 0.75  # a header may leave some columns unnamed, but a title fills far fewer
    footer_rows: int = 20  # a fault this near the end may be a closing note
    summary_rows: int = 3  # a mean or a count may follow the totals
    summed_columns: int = 30  # enough to recognise a row of totals, and quick in a very wide table
    sum_tolerance: float = 1e-4  # a total is often rounded, or the sum of numbers that were rounded later
    evidence_rows: int = 5  # fewer rows say too little about what a column holds


SETTINGS = Settings()
