"""A model from listed comparisons between the rows of a table, where there are no labels."""

from dataclasses import fields

import numpy as np

from rarerank.data.hashes import row_hashes
from rarerank.data.labels import Labels
from rarerank.data.pool import Pool, read_pool
from rarerank.data.schema import Schema
from rarerank.data.sources.parts import Part
from rarerank.data.splits.folds import Folds
from rarerank.data.splits.units import components
from rarerank.decision.scores_only import ScoresOnly
from rarerank.errors import RareRankError, listing
from rarerank.features.encoding import FoldEncoder
from rarerank.metrics.intervals import wilson
from rarerank.model.agreement import Agreement
from rarerank.model.head import Head, Member, Texts, take_texts
from rarerank.model.model import Model
from rarerank.model.profile import Profile
from rarerank.pairs.structure import LevelPairs, ListedPairs
from rarerank.rankers.seeds import generator
from rarerank.runtime.blas import single_threaded_blas
from rarerank.runtime.threads import parallel_map
from rarerank.training import profiling
from rarerank.training.fitting import Options, Progress
from rarerank.training.named import NAMED_RANKERS, learn_once

_FOLDS = 5
_ENCODING_BLOCKS = 10
_AUTO = ("trees", "net", "svm")
_RANKERS = ("auto", *_AUTO, "boost")
_OPTIONS = ("ranker", "n_jobs", "random_state", "independent", "words")  # the others need labels


def fit_comparisons(part: Part, pairs: ListedPairs, options: Options, progress: Progress = lambda stage: None) -> Model:
    """The model gives a score and no probability. Its levels stand for the lower and the upper half of the rows."""
    _refuse_options_for_labels(options)
    ranker, n_jobs, rng = options.ranker, options.n_jobs, generator(options.random_state)
    rows, pairs = _among_own_rows(pairs, pairs.weights > 0)
    unlabelled = Pool(part.take(rows), np.zeros(len(rows), np.int32), np.ones(len(rows)), rows)
    schema, X, used = read_pool(unlabelled, options.words)
    texts = schema.texts(unlabelled.part.table)
    if not len(used):
        raise RareRankError("Every column is constant or empty, so there is nothing to learn from.")

    units = _units(row_hashes(X, used), pairs)
    fold = (rng.permutation(units.max() + 1) % _FOLDS)[units]
    folds = np.stack([fold[pairs.winners], fold[pairs.losers]])
    splits = [((folds != held).all(axis=0), (folds == held).all(axis=0)) for held in range(_FOLDS)]
    splits = [(train, test) for train, test in splits if train.any() and test.any()]
    if not splits:
        raise RareRankError(
            f"{len(pairs.winners):,} comparisons among {len(rows):,} rows are too few to learn from some and test on "
            "others. Add comparisons among more rows."
        )

    def learn(job: tuple[np.ndarray, np.random.Generator]) -> Head:
        own_rows, own_pairs = _among_own_rows(pairs, job[0])
        names = _AUTO if ranker == "auto" else (ranker,)
        return _learn(schema, used, X[own_rows], take_texts(texts, own_rows), own_pairs, names, job[1])

    progress("Learning from the comparisons")
    trains = [np.ones(len(pairs.winners), bool), *(train for train, _ in splits)]
    with single_threaded_blas():
        head, *witnesses = parallel_map(learn, zip(trains, rng.spawn(len(trains)), strict=True), n_jobs)
    agreement = _agreement(
        [witness.score(X, None, texts) for witness in witnesses], pairs, [test for _, test in splits]
    )

    halves = _halves(head.score(X, None, texts), rng)
    rates = profiling.gap_and_unseen_rates(schema, X, unlabelled.factors)
    importance = profiling.importance([head], X, halves, texts)
    profile = Profile(np.bincount(halves).astype(np.int64), importance, np.zeros(X.shape[1]), *rates, "random", False)
    return Model(schema, Labels((False, True), 1), (head,), ScoresOnly(), None, profile, ranker, agreement=agreement)


def _refuse_options_for_labels(options: Options) -> None:
    if options.ranker not in _RANKERS:
        raise RareRankError(f"To learn from comparisons, the ranker must be one of {listing(_RANKERS)}.")
    usual = Options()
    for field in fields(options):
        if field.name not in _OPTIONS and not np.array_equal(*(getattr(one, field.name) for one in (options, usual))):
            raise RareRankError(f"The option {field.name} does not apply to a model that is learnt from comparisons.")


def _among_own_rows(pairs: ListedPairs, chosen: np.ndarray) -> tuple[np.ndarray, ListedPairs]:
    """The rows that the chosen comparisons name, and those comparisons as positions among them."""
    if not chosen.any():
        raise RareRankError("Every weight is zero.")
    rows, positions = np.unique(np.append(pairs.winners[chosen], pairs.losers[chosen]), return_inverse=True)
    winners, losers = positions.astype(np.int64).reshape(2, -1)
    weights = pairs.weights[chosen]
    return rows, ListedPairs(winners, losers, weights / weights.mean(), len(rows))


def _units(hashes: np.ndarray, pairs: ListedPairs) -> np.ndarray:
    """What is held out whole: rows linked by comparisons where such sets are small, and otherwise copies of a row."""
    copies = np.unique(hashes, return_inverse=True)[1]
    linked = components(copies[pairs.winners], copies[pairs.losers], copies.max() + 1)[copies]
    return linked if np.bincount(linked).max() <= len(linked) / _FOLDS else copies


def _halves(merits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    levels = np.zeros(len(merits), np.int32)
    levels[np.lexsort((rng.random(len(merits)), merits))[len(merits) // 2 :]] = 1
    return levels


def _learn(
    schema: Schema,
    used: np.ndarray,
    X: np.ndarray,
    texts: Texts,
    pairs: ListedPairs,
    names: tuple[str, ...],
    rng: np.random.Generator,
) -> Head:
    """Text is encoded by how often a level's other rows win more than most. Each ranker gets an equal say."""
    halves = LevelPairs.of(_halves(pairs.per_row(pairs.weights, -pairs.weights), rng))
    blocks = Folds([], rng.permutation(pairs.n_rows) % _ENCODING_BLOCKS)
    encoding = FoldEncoder(schema, used, X, halves, blocks, texts=texts)
    features = encoding.features(np.arange(pairs.n_rows))
    members, offset = [], 0.0
    for name in names:
        scorer = learn_once(NAMED_RANKERS[name](), schema.is_text, features, pairs, rng)
        scores = scorer.score(features)
        members.append(Member(scorer, 1 / len(names) / (float(scores.std()) or 1)))
        offset -= members[-1].weight * float(np.median(scores))
    return Head(encoding.encoder, tuple(members), offset)


def _agreement(held_out_scores: list[np.ndarray], pairs: ListedPairs, tests: list[np.ndarray]) -> Agreement:
    """Comparisons that share a row are not independent, so they count as at most one for every two rows."""
    right = np.full(len(pairs.winners), np.nan)
    for scores, test in zip(held_out_scores, tests, strict=True):
        right[test] = (np.sign(scores[pairs.winners[test]] - scores[pairs.losers[test]]) + 1) / 2
    rows, tested = _among_own_rows(pairs, ~np.isnan(right))
    right = right[~np.isnan(right)]
    weights = tested.weights / tested.weights.sum()
    share = float(np.clip(weights @ right, 0, 1))
    interval = wilson(share, min(1 / (weights @ weights), len(rows) / 2))
    return Agreement(share, interval.low, interval.high, len(right), len(pairs.winners))
