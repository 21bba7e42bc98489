"""The tuned numbers of sampling and of held-back rows, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SamplingSettings:
    # More common rows than this for each rare one no longer improve the ranking, once they are the hard ones.
    common_per_rare_row: int = 4
    # A table with fewer common rows is quick to train on whole, and its figures need them all.
    least_common_rows: int = 60_000
    # These bound the memory and time of training, whatever the table's size.
    most_rows: int = 450_000
    most_cells: int = 30_000_000
    # A class within this multiple of its quota is kept whole, since thinning costs a pilot.
    worth_thinning: float = 1.5
    # A pilot cannot learn which common rows are hard from fewer rare rows.
    least_pilot_rows: int = 10

    # A guarantee holds back this share of the rows, or up to the second where its bound needs more.
    usual_reserve: float = 0.3
    most_reserve: float = 0.5
    # More held-back rows would not tighten the bound, and the model file stores each one's score.
    most_reserved_rows: int = 2_000_000
    # A record that training holds this often will come again in new rows ...
    recurring_rows: int = 4
    # ... unless more than this share of the records do so, as after oversampling.
    few_records: float = 0.05


SAMPLING = SamplingSettings()
