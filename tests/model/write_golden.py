"""Write the golden model files, and what they answer, for the current format version:

    PYTHONPATH=tests python tests/model/write_golden.py

Once a format version is released, its files stay as they are: they show that old models still load.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from dependent_tables import customers
from naive.claims import claims
from scipy import sparse

from rarerank import History, RankBoost, RankTrees, RareClassifier
from rarerank.model.file import FORMAT_VERSION

GOLDEN = Path(__file__).parent / f"v{FORMAT_VERSION}"


def fitted(X, y, ranker=None, **options):
    return RareClassifier(ranker or RankTrees(12, max_depth=2), cv=2, n_jobs=1, random_state=0, **options).fit(X, y)


def records(table):
    return json.loads(table.to_json(orient="records", date_format="iso"))


def numbers(table):
    return sparse.csr_array(table[["amount", "visits"]].fillna(0).to_numpy())


def claim_cases():
    """Each case is a fitted model and the rows that it answers."""
    (table, risk), new = claims(0, 150), claims(1, 12)[0]
    new.loc[0, "region"] = "unseen"
    two, three = np.where(risk > 0.75, "fraud", "ok"), np.searchsorted([0.5, 0.8], risk)
    yield "svm", fitted(table, two == "fraud", "svm"), new
    yield "sparse-svm", fitted(numbers(table), two, "svm"), pd.DataFrame(numbers(new).toarray())
    yield "boost", fitted(table, two, RankBoost(8)), new
    yield "shrink", fitted(table, two, "shrink"), new
    yield "ordered", fitted(table, three, ordinal=True), new
    yield "classes", fitted(table, three), new
    yield "confidence", fitted(table, two, goal="recall>=0.6", confidence=0.8), new
    table, new = (some.assign(amount=some.amount.fillna(0).abs()) for some in (table, new))
    yield "money", fitted(table, two, amount="amount", goal="review_cost=2", monotone={"visits": 1}), new


def searched_cases():
    rng = np.random.default_rng(0)
    X, y = customers(rng, n=200, visits=5)
    yield "newcomers", fitted(X, y), pd.concat([X[:30:5], customers(rng, new=True)[0][:3]])

    places, spots = rng.random((6000, 2)), rng.random((30, 2))
    opened, closed = (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(9, size=6000), "D") for _ in range(2))
    X = pd.DataFrame({"north": 50 + places[:, 0], "east": places[:, 1], "opened": opened, "closed": closed})
    y = ((places[:, None] - spots) ** 2).sum(axis=2).min(axis=1) < 8e-4
    yield "patterns", fitted(X, y), X[:12]

    y, words = (
        rng.random(300) < 0.2,
        np.array(["the", "pump", "seal", "valve", "was", "is", "leaking", "fine", "loud", "checked", "new", "old"]),
    )
    notes = [" ".join([*rng.choice(words, 8), "cracked" if rare else "sound"]) for rare in y]
    X = pd.DataFrame(rng.normal(size=(300, 32)) + 0.4 * y[:, None]).add_prefix("emb_").round(3).assign(note=notes)
    yield "words", fitted(X, y), X[:4]


def log_case():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"when": np.arange(400), "card": rng.integers(20, size=400), "spent": rng.random(400).round(3)})
    y = ((log["card"] + log["when"] // 80) % 5 == 0).to_numpy()
    history = History(time="when", entities=["card"], label_delay=2)
    return fitted(log[:390], y[:390], history=history), log[390:], {"log": records(log[:390]), "y": y[:390].tolist()}


def answers(name, model, rows):
    model.save(GOLDEN / f"{name}.model")
    rows = records(rows) if hasattr(model, "feature_names_in_") else rows.to_numpy().tolist()
    return {
        "rows": rows,
        "predict": model.predict(rows).tolist(),
        "predict_proba": model.predict_proba(rows).tolist(),
        "explain": np.asarray(model.explain(rows)).tolist(),
        "eased_threshold": model.with_goal("recall>=0.5").threshold_ if model.threshold_ else None,
    }


def main():
    GOLDEN.mkdir()
    expected = {case[0]: answers(*case) for case in (*claim_cases(), *searched_cases())}
    model, rows, past = log_case()
    expected["history"] = answers("history", model, rows) | {"past": past}
    lines = [f"{json.dumps(name)}: {json.dumps(answers)}" for name, answers in expected.items()]
    (GOLDEN / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
