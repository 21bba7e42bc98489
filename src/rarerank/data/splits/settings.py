"""The tuned numbers behind the search for dependent rows and the inner splits, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SplitSettings:
    # The tests gain little power from more rows than these, and must cost a small share of the fit.
    tested_rare_rows: int = 12_000
    tested_common_rows: int = 20_000
    # Standard errors for `Likeness.z`, which chance passes about once in a thousand tests at most.
    sure: float = 3.0
    # Chance hardly ever gives a very large correlation, so half a dozen groups that show one are enough.
    sure_if_large: float = 2.3
    # The correlation of labels within an entity above which known and new entities get clearly different figures.
    # The effect of an ordinary category, such as a postcode, stays well below it.
    strong_likeness: float = 0.2
    # The correlation at which the labels look copied, and not merely alike.
    copied_likeness: float = 0.6
    # A smaller correlation is enough where a column's name says that it is an ID, or where there is a clock.
    weak_likeness: float = 0.02
    # A column with fewer values is a category: new rows seldom bring a new one.
    least_entities: int = 30
    # A plain number with fewer values is more likely a size or a grade whose effect is uneven.
    least_numbered_entities: int = 100

    # Standard errors of roughness at which a date is a clock. The statistic is skewed, so the bar is high.
    clock_roughness: float = 5.0
    # Bursts are sought in spans of time that would hold these many rare rows, as long as there are enough spans.
    rare_rows_per_span: tuple[float, ...] = (1.0, 4.0, 16.0, 64.0)
    least_spans: int = 12
    # A spike is a span far above so many spans on either side. Two spikes make a clock, however few the spans.
    spike_reach: int = 5
    # A date with more missing values cannot order the rows.
    most_missing_dates: float = 0.05
    # A column whose ranks correlate this well with the clock's is the running date under another name.
    running_correlation: float = 0.98

    # A set of columns marks repeats of a case only if this share of the rare rows has a mate on it.
    least_repeated: float = 0.3
    # Each search for such a set starts from one of the finest columns; the strongest few sets are tested in full.
    key_starts: int = 12
    tested_keys: int = 6
    # A larger set of alike rows is a common pattern, which new rows will show too.
    most_repeats: int = 100
    # Near-copies lie this many times closer to a row than its next neighbours do.
    neighbour_gap: float = 2.0
    # Distances are measured on the columns with at least this many values.
    fine_values: int = 20
    # A class looks synthetic if this share of its rows lies exactly between two others.
    least_synthetic: float = 0.25

    # Real tables hold a few equal rows by chance. Up to this share of a class, they hardly move a figure.
    tolerated_copies: float = 0.1

    # Forward splits only train on this first share of the rare rows.
    first_share: float = 0.3
    # Bursts and label horizons cross the end of training, so validation starts this share of the log's span later.
    gap_share: float = 0.05
    # Under a clock, target encodings are refreshed in this many steps ...
    time_blocks: int = 32
    # ... of which this many share one refresh, so that training sees them age as they will in use.
    stale_blocks: int = 4
    # A category's recent rate has a half-life of this share of the log: short enough to forget a burst that is over.
    recent_share: float = 0.1
    # A clock's cycle is a feature once it has come round this often. Before that, it only recalls past bursts.
    least_cycles: int = 4


SETTINGS = SplitSettings()
