"""The command line with a history gives what Python gives."""

import numpy as np
import pytest
from logs import payments, related_tables

from rarerank import Related, load

LOG, Y = payments()
ALARMS, SHOPS = related_tables()
CUT = int(LOG.when.searchsorted(LOG.when[2200]))
RELATED = ["--related", "alarms.csv,on=shop,time=at", "--related", "shops.csv,on=shop"]
FIT = ["fit", "old.csv", "--target", "fraud", "--ranker", "trees", "--time", "when", "--entity", "CARD"]


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory, rarerank):
    """Cards are codes with leading zeros, dates are day first, and the last old labels are not known yet."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("history"))
        log = LOG.assign(card=LOG.card.str[1:].str.zfill(3), fraud=Y.astype(str))
        log.loc[CUT - 5 : CUT - 1, "fraud"] = ""
        tables = {"old": log[:CUT], "new": log[CUT:], "all": log, "alarms": ALARMS, "today": ALARMS, "shops": SHOPS}
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False, date_format="%d/%m/%Y %H:%M")
        fitted = rarerank(*FIT, "--entity", "shop", "--label-delay", "1d", *RELATED, "-o", "m")
        assert fitted.status == 0 and "fraud rate of this shop" in fitted.out, fitted
        yield log


def test_predict_equals_python_and_words_its_reasons(rarerank, folder):
    related = {"alarms": Related(ALARMS, "shop", "at"), "shops": Related(SHOPS, "shop")}
    labels = folder.fraud.replace("", np.nan).astype(float)
    wanted = load("m").with_past(folder, labels, related).predict_proba(folder[CUT:])[:, 1]
    scored = rarerank("predict", "m", "new.csv", "--past", "all.csv", *RELATED).table
    np.testing.assert_allclose(scored["probability"], wanted)
    assert scored.columns == [*folder.columns, "probability", "flagged", "rank"]
    renamed = ["--related", "today.csv,name=alarms", "--related", "shops.csv"]
    best = rarerank("predict", "m", "new.csv", "--past", "all.csv", *renamed, "--top", 60, "--reasons").table
    assert best["reasons"].str.contains(r"amount is [\d.]+ times the usual of this card").any()


def test_evaluate_is_the_same_backtest_from_a_past_with_or_without_its_rows(rarerank):
    pasts = ("old.csv", "all.csv")
    one, other = (rarerank("evaluate", "m", "new.csv", "--past", past, *RELATED, "--json").json for past in pasts)
    assert one["figures"] == other["figures"] and one["figures"]["average_precision"]["value"] > 0.7


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["predict", "m", "new.csv"], "Add --past"),
        (["evaluate", "m", "new.csv"], "Add --past"),
        (["predict", "m", "new.csv", "--past", "old.csv"], "needs the related table 'alarms'"),
        (["predict", "m", "new.csv", "--past", "old.csv", "--related", "today.csv"], "name=NAME"),
        (["predict", "m", "new.csv", "--past", "shops.csv", *RELATED], "in shops.csv"),
        (["predict", "m", "new.csv", "--past", "old.csv", *RELATED, "-o", "shops.csv"], "shops.csv"),
        (["fit", "old.csv", "--target", "fraud", "--entity", "card"], "needs --time"),
        ([*FIT, "--related", "shops.csv"], "shops.csv,on=KEY"),
        ([*FIT, "--related", "absent.csv,on=shop"], "absent.csv"),
        ([*FIT, "--related", "alarms.csv,on=shop"], "one row for each key"),
        ([*FIT, "--drop", "card"], "cannot be dropped"),
        ([*FIT, "--label-delay", "7"], "needs a unit"),
    ],
)
def test_refusals(rarerank, arguments, words):
    assert rarerank(*arguments).refuses(words)
