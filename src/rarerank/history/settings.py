"""The tuned numbers of the history stage."""

from dataclasses import dataclass

from rarerank.rankers.trees.booster import TreeSettings


@dataclass(frozen=True)
class Settings:
    # Replaying

    # A rate starts as if this many rows at the base rate had been seen, so that one rare row is not a rate of 100%.
    prior_rows: float = 3.0
    memory_bytes: int = 256 << 20  # Beyond this, a table's events go to scratch files, and so do its added columns.
    period_rows: int = 1 << 19  # the rows that are read, or sorted and replayed, at a time
    most_shards: int = 16  # of one kind of entity on Dask, where the tasks grow as shards times partitions

    # What is offered. The limits keep the candidates to some hundreds, whatever the log's width.

    glance_rows: int = 20_000  # enough to show what each column holds
    most_numbers: int = 24  # of the log; those most associated with the label
    most_categories: int = 4  # within which an entity is also followed
    most_groups: int = 50  # Beside an entity with more values, a key with at most this many is a grouping of them.
    most_pairs: int = 10  # of two entities, and again of an entity and a category
    most_pair_entities: int = 2_000_000  # Pairs can be as many as the rows, and state must not grow with those.
    least_linked: float = 0.02  # A link or a level that fewer of the rows have can move few scores.
    most_spans: int = 5  # for each link; spans closer than a factor of three give nearly the same feature
    moment_spans: tuple[float, ...] = (0.0, 3.0, 15.0)  # the last moment, a few, and enough to be "usual"
    label_spans: tuple[float, ...] = (0.0, 2.0, 10.0)  # shorter, because a change of label is what matters
    most_related_measures: int = 48  # of each table
    most_levels: int = 16  # of a related table's category that are measured apart
    least_level_rows: int = 30  # The model file names such a level, so it must not be a person.
    most_numbers_by_level: int = 2  # A table of (test, value) has one or two. With more, its rows are alike.

    # Choosing

    rare_sample: int = 3000  # With the common ones, they rank the candidates in a fraction of a second.
    common_sample: int = 9000
    trees: TreeSettings = TreeSettings(  # noqa: RUF009
        max_trees=84, depth=4, learning_rate=0.15, column_share=0.3, max_rows=4000, max_bins=32
    )
    explained_rows: int = 2000  # enough to see which features a model uses
    shortlist: int = 64  # twice those kept
    periods: int = 3  # With more, a period holds too few rare rows to judge by.
    most_features: int = 32  # Training time grows with these, and accuracy stops doing so about here.
    most_kept_levels: int = 200  # A key with more values is an ID, and gives way to its history.
    most_rated_levels: int = 20  # So does one with more than this, where its history has label rates that stay fresh.
    least_known_levels: float = 0.9  # So does one whose values are old ones in fewer of the later rows.
    ripe_share: float = 0.9  # With label times, splits wait until this share of labels is known.

    # Warnings

    notable_gain: float = 0.01  # in AP; a smaller one is within the noise of the sample
    least_past: float = 0.25  # of the training log's length; most training rows had this much past or more
    pauses: float = 3.0  # A past is too old only after this many times the training log's longest pause,
    stale: float = 0.02  # and after this share of its length, or its shortest span if that is less.


SETTINGS = Settings()
