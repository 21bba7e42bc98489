"""Learn the features of the free-text columns."""

from functools import partial

import numpy as np

from rarerank.features.builder import Builder
from rarerank.features.settings import SETTINGS as FEATURE_SETTINGS
from rarerank.features.words.corpus import Corpus
from rarerank.features.words.held_out import add_held_out
from rarerank.features.words.quotes import strongest_words
from rarerank.features.words.scores import N_JOINT, TextLength, WordScores, text_bytes
from rarerank.features.words.settings import SETTINGS


def learn(builder: Builder) -> None:
    columns = tuple(column for column in sorted(builder.texts) if column in builder.used)
    if not columns:
        return
    pairs, folds, corpus = builder.pairs, builder.folds, _corpus(builder, columns)
    # A pilot must not learn any one row's label, so it reads only the terms that many rows hold.
    floor = FEATURE_SETTINGS.frequent_rows if builder.pilot else 0

    # Names and addresses seldom tell anything, and would only add noise and bar the export. Under a clock, the rows
    # on which a choice may be made are too early to have scores.
    may_drop, n_sets = bool(builder.sources) and not folds.ordered, len(builder.sets)

    def fitted(from_other_rows: np.ndarray) -> WordScores | None:
        if (
            may_drop
            and max(_evidence(builder, scores) for scores in from_other_rows[:N_JOINT]) < SETTINGS.least_evidence
        ):
            return None
        ranker = corpus.fit(np.ones(pairs.n_rows, dtype=bool), pairs, max(floor, SETTINGS.fewest_rows))
        # Under a clock only the latest rows were scored by a ranker that knew nearly as many words as this one.
        recent = folds.blocks >= np.quantile(folds.blocks, 0.8) if folds.ordered else slice(None)
        known = from_other_rows[N_JOINT : N_JOINT + len(columns), recent]
        least_known, rates = np.array([_unfamiliar(shares, pairs.weights[recent]) for shares in known]).T.copy()
        return WordScores(columns, ranker, strongest_words(corpus, ranker, columns, builder.units), least_known, rates)

    add_held_out(builder, partial(corpus.features, pairs, max(floor, SETTINGS.fewest_rows_in_a_fold)), fitted)
    has_words = len(builder.sets) > n_sets
    for column in columns:
        if (
            has_words
            or abs(_evidence(builder, np.log1p(text_bytes([builder.texts[column]])))) > SETTINGS.least_length_evidence
        ):
            builder.add(TextLength(column))


def _evidence(builder: Builder, values: np.ndarray) -> float:
    """By how many standard errors the values rise with the labels."""
    values, levels = (one[builder.tested] - one[builder.tested].mean() for one in (values, builder.pairs.levels))
    return float(values @ levels * np.sqrt(len(values) / ((values @ values) * (levels @ levels) + 1e-300)))


def _corpus(builder: Builder, columns: tuple[int, ...]) -> Corpus:
    """All heads share a whole corpus. A sample must favour the head's own rare rows."""
    texts, key = [builder.texts[column] for column in columns], (Corpus, columns)
    corpus = builder.cache.get(key) or Corpus.of(texts, builder.pairs.levels, builder.pairs.weights)
    if corpus.is_whole:
        builder.cache[key] = corpus
    return corpus


def _unfamiliar(known: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The share of known words that nine texts in ten reach, and the share of texts that fall short of it."""
    present = ~np.isnan(known)
    if not present.any():
        return 0.0, 0.0
    known, weights = known[present], weights[present]
    least = np.quantile(known, 0.1, weights=weights, method="inverted_cdf")
    return float(least), float(np.average(known < least, weights=weights))
