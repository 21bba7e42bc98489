"""Put a ranker's weights back into words: those that pushed one text, and the strongest of all."""

import numpy as np
import polars as pl

from rarerank.features.words.bag import Bag
from rarerank.features.words.corpus import Corpus
from rarerank.features.words.ranker import TermWeights
from rarerank.features.words.scores import SpeltWord, WordScores, in_parts
from rarerank.features.words.settings import SETTINGS
from rarerank.features.words.tokens import TERMS_A_TOKEN, Tokens

_MOST_PHRASES = 3
_LEADING = 0.35  # A token starts a quote if it pushes at least this share of what the text's strongest does.
_JOINING = 0.15  # It extends a quote from the next token if it pushes this share.
_LONGEST_QUOTE = 40


def quotes(words: WordScores, column: int, texts: pl.Series, directions: np.ndarray) -> list[list[str]]:
    """For each text, the phrases that push its score furthest in its direction (1 or -1), the strongest first."""
    found: list[list[str]] = [[] for _ in range(len(texts))]
    for rows, (part,) in in_parts([texts]):
        tokens = Tokens.of(part)
        text_of = np.repeat(np.arange(len(part)), np.diff(tokens.starts))
        pushes = _pushes(words.ranker, tokens, words.columns.index(column)) * directions[rows][text_of]
        for text, first, last in _phrases(pushes, text_of).iter_rows():
            quote, own = " ".join(tokens.spelling(first, last)[:_LONGEST_QUOTE].split()), found[rows.start + text]
            if len(own) < _MOST_PHRASES and quote not in own:
                own.append(quote)
    return found


def _pushes(ranker: TermWeights, tokens: Tokens, salt: int) -> np.ndarray:
    """Each token's own weight, with its n-grams', and half that of each pair that it is in."""
    salts = np.array([salt])
    bag = Bag.of_tokens(tokens, salts)
    weights = bag.with_grams(ranker.spread_over(bag)[0])[bag.find(tokens.term_keys(salts))]
    pushes = weights[:, 0] + weights[:, 1:].sum(axis=1) / 2
    for distance in range(1, TERMS_A_TOKEN):
        pushes[:-distance] += weights[distance:, distance] / 2
    return pushes


def _phrases(pushes: np.ndarray, text_of: np.ndarray) -> pl.DataFrame:
    """The text, first token and last token of each leading phrase, the strongest first."""
    push, token, text = pl.col("push"), pl.col("token"), pl.col("text")
    tokens = pl.DataFrame({"push": pushes, "text": text_of}).with_row_index("token").filter(push > 0)
    tokens = tokens.with_columns(share=push / push.max().over("text")).filter(pl.col("share") >= _JOINING)
    runs = tokens.group_by(run=((token.diff() != 1) | (text.diff() != 0)).fill_null(True).cum_sum()).agg(
        text.first(), push.sum(), pl.col("share").max(), first=token.min(), last=token.max()
    )
    runs = runs.filter(pl.col("share") >= _LEADING).sort("push", "first", descending=[True, False])
    return runs.group_by("text", maintain_order=True).head(2 * _MOST_PHRASES).select("text", "first", "last")


def strongest_words(
    corpus: Corpus, ranker: TermWeights, columns: tuple[int, ...], units: np.ndarray | None
) -> tuple[SpeltWord, ...]:
    """The words and pairs of words with most weight each way, among those that many unrelated rows hold."""
    bag, owners = corpus.bag, corpus.sample if units is None else units[corpus.sample]
    by_owner = np.argsort(owners, kind="stable")
    n_owners, weights = bag.counts(by_owner, units=owners[by_owner]), bag.with_grams(ranker.spread_over(bag)[0])
    spelt: list[SpeltWord] = []
    for at, column in enumerate(columns):
        terms = np.flatnonzero((bag.columns_of_phrases == at) & (n_owners >= SETTINGS.fewest_rows_to_spell))
        # A scarce word's weight is partly luck, so common words are preferred.
        terms = terms[np.argsort(-np.abs(weights[terms]) * n_owners[terms] ** 0.25, kind="stable")]
        usual = float(np.median(bag.terms.factors[at * bag.n_rows : (at + 1) * bag.n_rows]))
        for sign in (1, -1):
            chosen = terms[sign * weights[terms] > 0][: SETTINGS.spelt_words]
            chosen = chosen[np.argsort(-sign * weights[chosen], kind="stable")]
            spelt += [SpeltWord(column, bag.spelling(term), round(usual * float(weights[term]), 3)) for term in chosen]
    return tuple(spelt)
