"""The tuned numbers of the feature kinds, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FeatureSettings:
    # Trees set up to this many categories apart by themselves, so each gets an indicator and no target encoding.
    one_hot_categories: int = 4
    # Whole numbers with fewer values than this need not be read as codes: trees set them apart by themselves.
    least_code_values: int = 12
    # In standard errors, by which the rate must jump from code to code. A quantity's rate seldom does.
    code_evidence: float = 4.0
    # Most combinations of two columns with this many categories hold too few rows for a test, so all are encoded.
    rich_categories: int = 12
    # The combinations grow with the square and the cube of the number of columns.
    rich_columns: int = 9
    combined_columns: int = 40
    most_interactions: int = 8
    most_triples: int = 6
    # In standard errors: noise almost never passes this, even among hundreds of combinations.
    interaction_evidence: float = 6.0
    # Two columns whose ranks correlate more than this differ by a slant that trees cannot follow.
    least_correlation: float = 0.7
    most_contrasts: int = 32
    # Correlations are measured on a sample of this size, among columns with at least so many values.
    measured_rows: int = 1500
    measured_columns: int = 400
    least_measured_values: int = 9
    # A category's rate is pulled to the overall one by as many rows as would hold this many rare rows.
    smoothing: float = 0.5
    # With more rows than this, a category is worth telling apart, and one row's label barely moves its rate.
    frequent_rows: int = 30
    # A derived feature is mostly noise, so trees take it only where its gain, times this, still leads.
    derived_favour: float = 0.6
    # One that has passed a test on the labels is less often noise.
    tested_favour: float = 0.8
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
    # In a wider sparse matrix only the fuller columns go to trees: in the others they find what a linear score finds.
    narrow_sparse_columns: int = 300
    sparse_fill: float = 0.1
    least_sparse_columns: int = 32
    # Tests that choose features gain little power from more rows than these.
    tested_rare_rows: int = 12_000
    tested_common_rows: int = 25_000
    tested_common_per_rare_row: int = 4
    # By this share, related rows may inflate the variance in such a test.
    tolerated_inflation: float = 0.2

    # The searches for ratios, maps and amounts see held-out labels too. Each bar of evidence is therefore one that
    # noise almost never passes, so that the choice flatters no figure.
    # A search's cost grows with its rows and columns, and a pattern too faint for this many rows adds little.
    searched_rare_rows: int = 1500
    searched_common_rows: int = 1000
    searched_columns: int = 500
    # With fewer rows of a class, nothing could pass.
    least_searched_rows: int = 12
    # Where a few trees leave less than this share of the labels' variance, the full ones need no help.
    least_residual: float = 0.02
    # Trees combine columns of fewer values in a split or two.
    least_paired_values: int = 4
    # The most important columns are paired with this many of the next, to keep the pairs in the hundreds.
    leading_columns: int = 12
    partner_columns: int = 64
    # In squared standard errors, beyond the best that so many candidates would reach by chance.
    ratio_evidence: float = 5.0
    # As if every interval held this much more variance, so that two or three rows cannot pass.
    interval_prior: float = 3.0
    # More ratios than these mostly repeat one another, and crowd out the other columns.
    most_ratios: int = 8
    most_ratios_of_a_column: int = 3
    # A column of fewer values is no coordinate, and trees can cut at each of them.
    least_map_values: int = 100
    least_amount_values: int = 64
    # Fewer rare rows cannot mark out many small places.
    least_map_rows: int = 100
    # Cells along each side of the grids that are tried.
    grid_sides: tuple[int, ...] = (8, 16, 32, 64, 128)
    # In standard errors.
    map_evidence: float = 7.0
    # Each grid costs two features, which every split must encode afresh.
    shifted_grids: int = 5
    most_maps: int = 2
    most_amounts: int = 256
    # The rows on each side with which an amount is compared: enough for a rate, and few enough to be local.
    amount_neighbours: int = 150
    # In units of log likelihood, beyond what so many amounts would reach by chance.
    amount_evidence: float = 8.0


SETTINGS = FeatureSettings()
