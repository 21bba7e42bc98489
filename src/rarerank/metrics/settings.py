"""The tuned numbers behind figures, drift and notes. benchmarks/decisions.py and honesty.py measure their effects."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Intervals
    out_of_fold_inflation: float = 1.25  # folds train on one another's rows, so their errors are correlated
    out_of_fold_reach: float = 2.58  # standard errors above chance: early stopping picks the luckiest round
    time_blocks: int = 16  # long enough to hold a burst, and enough of them to estimate a variance
    least_time_blocks: int = 4
    least_entities: int = 30  # under a clock, fewer than this are fixtures of the log rather than a sample
    few_clusters_caution: float = 1.5  # an interval that rests on n clusters is widened by this / n, to cover 95%
    exact_rows: int = 1_000_000  # beyond this, alike rows are merged so that memory stays bounded

    # Segments
    number_bands: int = 5
    most_values: int = 12  # a number with no more distinct values than this gets a segment for each
    most_levels: int = 40  # the rest share one segment
    most_default_periods: int = 24  # a table that fits a page
    most_periods: int = 2000
    least_shown_rows: int = 20  # a smaller segment of the training rows would show a few people's labels

    # The search for a badly served segment
    searched_columns: int = 60
    searched_rows: int = 3000  # of each class, which is plenty to see a gap that matters
    least_segment_positives: int = 15
    weak_recall_ratio: float = 0.6  # the segment's recall is at most this share of the other rows'
    weak_auc_gap: float = 0.1  # and its ROC AUC at least this much lower
    weak_least_odds: float = 0.2  # of a positive, against the rest; in a far safer segment, misses are stray labels
    weak_false_alarms: float = 0.05

    # Drift
    drift_false_alarms: float = 0.001  # the share of tables like the training one that differ by chance in any check
    least_odds_ratio: float = 2.0
    least_flag_ratio: float = 1.5  # of the shares flagged, as their odds swing wildly where nearly every row is flagged
    least_change: float = 0.05  # of the rows, for missing values and unseen levels
    least_shift: float = 0.2  # of the rows, across any quantile of a number: half a standard deviation of a bell curve
    least_tail_shift: float = 0.04  # will do where a tail all but vanishes or multiplies
    least_tail_odds_ratio: float = 8.0
    least_drift_rows: int = 10  # fewer can hardly show drift, so single predictions skip the tally
    drift_rows: int = 640  # sampled from each part: enough for any change that matters, and cheap beside scoring


SETTINGS = Settings()
