"""The tuned numbers for free text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WordSettings:
    # A term seen in fewer rows teaches next to nothing, and its hash could give away what one person wrote.
    fewest_rows: int = 5
    fewest_rows_in_a_fold: int = 4  # As many, in proportion, for the rankers that score training rows.
    # A word is stored as readable text, for the report, only if this many unrelated rows hold it.
    fewest_rows_to_spell: int = 10
    spelt_words: int = 12  # in each direction, for each column
    # Further terms move no ranking, and would only make the model file larger.
    most_terms: int = 25_000  # of words, and as many again of the others
    terms_for_each_rare_row: int = 30
    # A word's n-grams share one unit of length, and need more room than the word itself to carry its stem.
    # Words that are merely near each other are many and mostly noise. In order: word, pair, near pair, n-gram.
    kind_scales: tuple[float, ...] = (1.0, 1.0, 0.6, 2.5)
    # A term is scaled by the size of its log odds ratio plus this, so that one that is neutral alone can still count.
    least_scale: float = 0.3
    # Noisy labels are ranked best under a strong penalty, and clean ones under a weak one. Both scores are features.
    penalties: tuple[float, float] = (0.08, 0.5)
    embedding_penalties: tuple[float, float] = (0.25, 2.0)  # for rows of unit length about their mean
    fewest_dimensions: int = 32  # Trees and networks cope with a shorter embedding by themselves.
    length_tolerance: float = 0.01  # Rows whose lengths differ by less than this share were normalised.
    # More steps than these change the weights, but no longer the ranking.
    strong_steps: int = 5
    weak_steps: int = 8
    log_loss_share: float = 0.5  # The mix ranks a little better than either the pair loss or log loss.
    # Common rows for each rare one in the second fit. The rest are easy, and hardly pull on any weight.
    hard_rows_for_each_rare_row: int = 5
    fewest_counted_rare_rows: int = 100  # so that a small table loses neither rows nor terms
    # Rankers learn from a sample of this many bytes of text, which takes about thirty times as much memory.
    most_bytes: int = 16_000_000
    longest_sampled_text: int = 4000  # characters, so that a few huge cells cannot fill that sample
    bytes_at_a_time: int = 1_000_000  # in scoring, so that the hash table stays in the cache
    texts_checked_for_drift: int = 1000  # of each part of a table, which costs little beside scoring it
    # Under a clock, a ranker is fitted after these shares of the rows, and scores the rows up to the next.
    checkpoints: tuple[float, ...] = (0.07, 0.15, 0.25, 0.4, 0.6, 0.8)
    # Otherwise each part is scored from the others. With five folds these are the folds, and fits can be shared.
    parts: int = 5
    seed: int = 7_362_019  # Not a small number, since a user may have drawn the labels from that very stream.
    # Standard errors by which the held-out scores, or else the texts' lengths, must follow the labels to be used.
    least_evidence: float = 2.5
    least_length_evidence: float = 3.5


SETTINGS = WordSettings()
