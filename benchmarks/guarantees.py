"""How often each kind of guarantee holds on new rows, and what it costs against the plain goal.

    python benchmarks/guarantees.py

Each data set comes from a population of its own. One model is fitted with a confidence and one without, and each
serves all three goals through `with_goal`. Exits with 1 if a guarantee fails more often than sampling error explains.
"""

import sys
from collections import defaultdict

import numpy as np
from records import markdown, parser, record
from scipy.stats import binom
from simulated import Population

from rarerank import RareClassifier, RareRankError
from rarerank.decision.goals import parse_goal
from rarerank.decision.sweep import Sweep

GOALS = ("recall>=0.9", "precision>=0.6", "fpr<=0.02")
RATES = ("flag_rate", "recall", "precision")


def outcomes(model: RareClassifier, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, list[float]]:
    """For each goal that the model does not refuse: whether it is met on these rows, and then RATES."""
    sweep, found = Sweep.of(y, model.predict_proba(X)[:, 1], weights), {}
    for text in GOALS:
        try:
            entry = sweep.entry(model.with_goal(text).threshold_)
        except RareRankError:
            continue
        goal = parse_goal(text)
        reached = getattr(sweep, goal.kind)[entry]
        met = reached <= goal.value if goal.kind == "fpr" else reached >= goal.value
        found[text] = [met, *(getattr(sweep, rate)[entry] for rate in RATES)]
    return found


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=500)
    arguments.add_argument("--rows", type=int, default=4000)
    arguments.add_argument("--confidence", type=float, default=0.95)
    arguments.add_argument("--ranker", default="trees")
    options = arguments.parse_args()

    results = defaultdict(list)
    for seed in range(options.sets):
        rng = np.random.default_rng(seed)
        population = Population.random(rng)
        sample, future = population.sample(options.rows, rng), population.future(rng)
        for confidence in (options.confidence, None):
            model = RareClassifier(options.ranker, GOALS[0], confidence, n_jobs=1, random_state=seed)
            try:
                model.fit(*sample)
            except RareRankError as refusal:
                print(f"data set {seed}: {refusal}", file=sys.stderr)
                continue
            for goal, outcome in outcomes(model, *future).items():
                results[goal, confidence].append(outcome)

    rows, broken = [], False
    for (goal, confidence), found in results.items():
        means = dict(zip(("met", *RATES), np.mean(found, axis=0), strict=True))
        rows.append({"goal": goal, "confidence": confidence or 0, "sets": len(found), **means})
        failures = round((1 - means["met"]) * len(found))
        broken |= confidence is not None and binom.sf(failures - 1, options.sets, 1 - confidence) < 0.01
    record("guarantees", rows, ["goal", "confidence"])
    print(markdown(list(rows[0]), [list(row.values()) for row in rows]))
    sys.exit(int(broken))


if __name__ == "__main__":
    main()
