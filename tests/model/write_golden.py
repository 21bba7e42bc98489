"""Write the golden model files, and what they answer, for the current format version:

    PYTHONPATH=tests python tests/model/write_golden.py

Once a format version is released, its files stay as they are: they show that old models still load.
"""

import json
from pathlib import Path

import numpy as np
from naive.claims import claims
from scipy import sparse

from rarerank import RankBoost, RankNet, RankTrees, RareClassifier
from rarerank.model.file import FORMAT_VERSION

GOLDEN = Path(__file__).parent / f"v{FORMAT_VERSION}"


def numbers(table):
    return sparse.csr_array(table[["amount", "visits"]].fillna(0).to_numpy())


def main():
    GOLDEN.mkdir(exist_ok=True)
    (table, risk), new = claims(0, 150), claims(1, 12)[0]
    new.loc[0, "region"] = "unseen"
    two, three = np.where(risk > 0.75, "fraud", "ok"), np.searchsorted([0.5, 0.8], risk)
    trees = RankTrees(12, max_depth=2)
    cases = {
        "trees": ({"ranker": trees}, two),
        "svm": ({"ranker": "svm"}, two == "fraud"),
        "sparse-svm": ({"ranker": "svm"}, two),
        "boost": ({"ranker": RankBoost(8)}, two),
        "net": ({"ranker": RankNet(n_steps=40, n_networks=1)}, two),
        "shrink": ({"ranker": "shrink"}, two),
        "ordered": ({"ranker": trees, "ordinal": True}, three),
        "classes": ({"ranker": trees}, three),
        "codes": ({"ranker": "svm"}, np.arange(150) % 3 == 0),
        "one-of-three": ({"ranker": trees, "pos_label": 2}, three),
        "confidence": ({"ranker": trees, "goal": "recall>=0.6", "confidence": 0.8}, two),
    }
    expected = {}
    for name, (options, y) in cases.items():
        train, rows = (numbers(table), numbers(new).toarray()) if name == "sparse-svm" else (table, new)
        if name == "codes":
            train, rows = (
                some.assign(visits=step * some.index % 30, amount=some.amount.fillna(0) + 1e3 * (some.index % 10))
                for some, step in ((table, 1), (new, 2.5))
            )
        model = RareClassifier(cv=2, n_jobs=1, random_state=0, **options).fit(train, y)
        model.save(GOLDEN / f"{name}.model")
        expected[name] = {
            "rows": rows.tolist()
            if name == "sparse-svm"
            else json.loads(rows.to_json(orient="values", date_format="iso")),
            "predict": model.predict(rows).tolist(),
            "predict_proba": model.predict_proba(rows).tolist(),
            "explain": np.asarray(model.explain(rows)).tolist(),
            "eased_threshold": model.with_goal("recall>=0.5").threshold_ if model.threshold_ else None,
        }
    lines = [f"{json.dumps(name)}: {json.dumps(answers)}" for name, answers in expected.items()]
    (GOLDEN / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
