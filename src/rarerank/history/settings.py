"""The tuned numbers of the history stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # A rate starts as if this many rows at the base rate had been seen, so that one rare row is not a rate of 100%.
    prior_rows: float = 3.0
    # A table's events, and its added columns, each go to scratch files beyond this size.
    memory_bytes: int = 256 << 20
    # So many events are sorted and replayed at a time.
    period_rows: int = 1 << 19
    most_shards: int = 16
    least_past: float = 0.25
    pauses: float = 3.0
    stale: float = 0.02
    glance_rows: int = 20_000
    least_level_rows: int = 30
    most_levels: int = 16
    ripe_share: float = 0.9
    most_numbers_by_level: int = 2
    most_categories: int = 4
    most_pairs: int = 10
    most_pair_entities: int = 2_000_000
    least_linked: float = 0.02
    most_spans: int = 5
    most_numbers: int = 24
    most_related_measures: int = 48
    rare_sample: int = 3000
    common_sample: int = 9000
    most_features: int = 24
    most_kept_levels: int = 200


SETTINGS = Settings()
