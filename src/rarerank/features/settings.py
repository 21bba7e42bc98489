"""The tuned numbers of the feature kinds, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FeatureSettings:
    # Trees set up to this many categories apart by themselves, so each gets an indicator and no target encoding.
    one_hot_categories: int = 4
    # A category's rate is pulled to the overall one by as many rows as would hold this many rare rows.
    smoothing: float = 0.5
    # With more rows than this, a category is worth telling apart, and one row's label barely moves its rate.
    frequent_rows: int = 30
    # A derived feature is mostly noise, so trees take it only where its gain, times this, still leads.
    derived_favour: float = 0.6
    # Days in a day, a week and a year, each with the span of dates that shows the cycle to repeat.
    cycles: tuple[tuple[float, float], ...] = ((1.0, 0.0), (7.0, 14.0), (365.2425, 400.0))
    # The pairs of dates grow with the square of their number.
    most_dates: int = 6
    # In a smaller category, a training row would be much of its own median.
    least_median_rows: int = 8
    most_medians: int = 8
    # Under a clock, medians are taken afresh this often; each time costs a sort.
    median_periods: int = 8
    # The dense copy of a sparse matrix is kept to this many cells and columns.
    sparse_cells: int = 30_000_000
    sparse_columns: int = 2000
    # Tests that choose features gain little power from more rows than these.
    tested_rare_rows: int = 12_000
    tested_common_rows: int = 25_000
    tested_common_per_rare_row: int = 4
    # By this share, related rows may inflate the variance in such a test.
    tolerated_inflation: float = 0.2


SETTINGS = FeatureSettings()
