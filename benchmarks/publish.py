"""Write the figures in benchmarks/results into the README and the manual.

python benchmarks/publish.py

A page holds `<!-- results: NAME -->`, then what the function NAME returns, then `<!-- end -->`.
"""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from records import OURS, ROOT, markdown, parser, recorded

PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md"]
BLOCK = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
FAR_BEHIND = 0.02
# The mean F1 that Cruz et al. give for each ranker, over the tables that install from PyPI.
PUBLISHED_F1 = {"Linear SVM": 0.669, "AdaBoost": 0.673, "Neural network": 0.611}
RIVALS = {"RankSVM": "LogisticRegression", "RankNet": "MLPClassifier", "RankBoost": "AdaBoostClassifier"}
FIGURES: dict[str, Callable[[], str]] = {}


def figure(function: Callable[[], str]) -> Callable[[], str]:
    FIGURES[function.__name__] = function
    return function


def short(number: float) -> str:
    """Two significant digits, which is all that a timing bears."""
    return "" if pd.isna(number) else f"{float(f'{number:.2g}'):,.15g}"


def with_error(values: pd.Series) -> str:
    return f"{values.mean():+.3f} ± {values.sem():.3f}"


def means_by_model(name: str) -> pd.DataFrame:
    means = recorded(name).groupby("model").mean(numeric_only=True).sort_values("ap", ascending=False)
    return means.assign(times_ours=(means["cpu_s"] / means["cpu_s"][OURS]).map(short))


def by_table(name: str, measure: str) -> pd.DataFrame:
    return recorded(name).pivot(index="table", columns="model", values=measure)


@figure
def headline() -> str:
    means = means_by_model("tables").loc[[OURS, "CatBoost", "LightGBM, tuned cut"]]
    header = [f"Means over {len(by_table('tables', 'ap'))} tables", "Average precision", "F1", "CPU time to fit"]
    return markdown(header, means[["ap", "f1"]].assign(time=means["times_ours"] + "×").itertuples())


@figure
def headline_logs() -> str:
    results = recorded("logs")
    means = results.groupby("model")[["ap", "cpu_s"]].mean()
    ours, peer = means.loc[f"{OURS} with History"], means.loc["LightGBM, hand-made features"]
    return (
        f"On the later period of {results['log'].nunique()} real event logs, `History` gives a mean average precision "
        f"of {ours.ap:.3f}. LightGBM gets {peer.ap:.3f} from hand-made features, in {short(peer.cpu_s / ours.cpu_s)} "
        f"times the CPU time, and {means.ap['LightGBM']:.3f} without them."
    )


@figure
def headline_speed() -> str:
    fits = recorded("speed").set_index("model")["fit_s"]
    ratios = (fits / fits["RankTrees"]).map(short)
    commands = recorded("commands").query("rows == 1_000_000").set_index("command")
    fit, predict = (commands.loc[command] for command in ("fit", "predict"))
    return (
        f"On a synthetic table of a million rows, `RankTrees` fits {ratios['LightGBM']} times as fast as LightGBM. It "
        "samples the common rows, so the like-for-like rival is LightGBM on undersampled rows, and there the ratio is "
        f"{ratios['LightGBM, undersampled']}. From a CSV file of a "
        f"million rows, `rarerank fit` takes {short(fit.seconds)} s and `rarerank predict` {short(predict.seconds)} s, "
        f"against {short(fit.script_seconds)} s and {short(predict.script_seconds)} s for a short LightGBM script."
    )


@figure
def tables() -> str:
    means = means_by_model("tables")
    cells = means[["ap", "f1", "roc_auc"]].assign(
        brier=means["brier"].map("{:.4f}".format), seconds=means["cpu_s"].map(short), times_ours=means["times_ours"]
    )
    return markdown(["Model", "AP", "F1", "ROC AUC", "Brier", "CPU s to fit", "Times ours"], cells.itertuples())


@figure
def lead() -> str:
    ap = by_table("tables", "ap")
    leads = (ap[OURS] - ap["CatBoost"]).sort_values()
    behind = ", ".join(f"{name} ({gap:.3f})" for name, gap in leads[leads < -FAR_BEHIND].items())
    return (
        f"The lead in AP over CatBoost is {with_error(leads)} (standard error). rarerank is ahead on "
        f"{(leads > 0).sum()} of the {len(leads)} tables, and more than {FAR_BEHIND} behind on {behind or 'none'}."
    )


@figure
def printed() -> str:
    ours = recorded("tables").query("model == @OURS")
    return (
        f"On the first split of each table, the printed AP less the test rows' is {with_error(ours['excess_ap'])} "
        f"(mean and standard error), and for F1 it is {with_error(ours['excess_f1'])}."
    )


@figure
def scoring() -> str:
    seconds = by_table("tables", "score_s")
    ratios = seconds["LightGBM"] / seconds[OURS]
    return (
        f"On a batch of 20,000 rows, rarerank scores {short(ratios.median())} times as fast as LightGBM's default 100 "
        f"trees at the median, and at least twice as fast on {(ratios >= 2).sum()} of the {len(ratios)} tables. The "
        f"lowest ratio is {short(ratios.min())}, on {ratios.idxmin()}."
    )


@figure
def suite() -> str:
    means = recorded("suite").groupby("model")[["ap", "f1", "roc_auc"]].mean()
    return markdown(["Model", "AP", "F1", "ROC AUC"], means.itertuples())


@figure
def logs() -> str:
    results = recorded("logs")
    ap = results.pivot(index="model", columns="log", values="ap")
    means = results.groupby("model")[["ap", "printed_ap", "cpu_s"]].mean()
    cells = ap.assign(mean=means["ap"], printed=means["printed_ap"], seconds=means["cpu_s"].map(short)).fillna("")
    header = ["Model", *ap.columns, "Mean AP", "Mean AP printed", "CPU s"]
    return markdown(header, cells.sort_values("mean", ascending=False).itertuples())


@figure
def speed() -> str:
    results = recorded("speed").set_index("model")
    boosters = ["RankTrees", "RareClassifier", "LightGBM, undersampled", "XGBoost", "LightGBM", "CatBoost"]
    against = dict.fromkeys(boosters, "RankTrees") | {
        model: ours for ours, rival in RIVALS.items() for model in (ours, rival)
    }
    rows = [
        (model, short(row.fit_s), f"{short(row.fit_s / results.fit_s[ours])} × {ours}", short(row.score_s), row.ap)
        for model, ours in against.items()
        for row in [results.loc[model]]
    ]
    return markdown(["Model", "CPU s to fit", "That is", "CPU s to score", "AP"], rows)


@figure
def commands() -> str:
    results = recorded("commands")
    rows = [
        (row.command, f"{row.rows:,}", short(row.seconds), short(row.script_seconds)) for row in results.itertuples()
    ]
    return markdown(["Command", "Rows", "Seconds", "The script's"], rows)


@figure
def big_data() -> str:
    headings = {"peak_gb": "Peak memory, GB", "cpu_s": "CPU s", "seconds": "Seconds", "ap": "AP"}
    results = recorded("big_data")
    measures = [measure for measure in headings if measure in results]
    rows = [(row.job, f"{row.rows:,}", *map(short, row[measures])) for _, row in results.iterrows()]
    return markdown(["Job", "Rows", *map(headings.get, measures)], rows)


@figure
def texts() -> str:
    means = recorded("texts").groupby("model")[["ap", "printed_ap", "cpu_s"]].mean()
    cells = means.assign(cpu_s=means["cpu_s"].map(short)).fillna("")
    return markdown(["Model", "AP", "AP printed", "CPU s"], cells.itertuples())


@figure
def patterns() -> str:
    ap = recorded("patterns").pivot(index="pattern", columns="model", values="ap")
    return markdown(["Pattern", *ap.columns], ap.map("{:.2f}".format).itertuples())


@figure
def corners() -> str:
    return _figures_by_name("corners")


@figure
def history() -> str:
    return _figures_by_name("history")


@figure
def history_logs() -> str:
    logs = recorded("history_logs").set_index("log")[["ap", "printed_ap", "cpu_s"]]
    logs.loc["mean"] = logs.mean()
    return markdown(["Log", "AP", "AP printed", "CPU s"], logs.assign(cpu_s=logs["cpu_s"].map(short)).itertuples())


def _figures_by_name(name: str) -> str:
    return markdown(["Figure", "Value"], ((row.figure, short(row.value)) for row in recorded(name).itertuples()))


@figure
def decisions() -> str:
    claims, nets = recorded("decisions-claims"), recorded("decisions-money").set_index("goal")["net"]
    spans = {name: f"{shares.min():.1%} to {shares.max():.1%}" for name, shares in claims.iloc[:, 2:].items()}
    return (
        f"Over simulated independent, grouped and bursty rows, `--against` tells equal models apart in "
        f"{spans['equal models told apart']} of tables, a sound segment is named in at most "
        f"{claims['sound segment named'].max():.1%}, and the 95% intervals cover {spans['intervals cover']}. On the "
        f"later period of the returns, `review_cost=2` nets {nets['review_cost=2']:,.0f}, and the best `cost=` goal "
        f"{nets.drop('review_cost=2').max():,.0f}."
    )


@figure
def guarantees() -> str:
    rows = [
        (f"`{row.goal}`", str(row.confidence or "none"), row.sets, *(f"{share:.1%}" for share in row[4:]))
        for row in recorded("guarantees").itertuples()
    ]
    return markdown(["Goal", "Confidence", "Tables", "Goal met", "Flagged", "Recall", "Precision"], rows)


@figure
def dependent_rows() -> str:
    results = recorded("dependent_rows")
    names = results["table"].str.replace("_", " ").where(results["kind"] == "simulated", "the logs")
    means = results.groupby(names).mean(numeric_only=True)
    measures = {"average_precision": "AP", "recall": "Recall", "precision": "Precision"}
    rows = [
        [name, *(f"{row[f'printed_{measure}']:.2f}, {row[f'new_{measure}']:.2f}" for measure in measures)]
        for name, row in means.iterrows()
    ]
    return markdown(["Printed, then delivered", *measures.values()], rows)


@figure
def cruz2016() -> str:
    results = recorded("cruz2016")
    means = results.groupby(["family", "method"])[["f1", "f1_tuned"]].mean()
    methods = ["ranking", "no remedy", "weights", "SMOTE", "MSMOTE"]
    rows = []
    for family, published in PUBLISHED_F1.items():
        rows.append([family, "the paper's", published, *means.loc[family].f1[methods]])
        rows.append(["", "all tuned", "", *means.loc[family].f1_tuned[methods]])
    table = markdown(["Family", "Cuts", "Ranker, published", "Ranker", "No remedy", "Weights", "SMOTE", "MSMOTE"], rows)
    return (
        f"{table}\n\n`RareClassifier()`, with no scaling or search, gets {means.f1['RareClassifier', 'default']:.3f}."
    )


@figure
def kubat1997() -> str:
    results = recorded("kubat1997")
    ends = results.groupby("domain").nth([0, -1])
    rows = [[*row[:2], *(f"{gmean:.1f}" for gmean in row[2:])] for row in ends.itertuples(index=False)]
    return markdown(["Domain", "Negatives", *results.columns[2:]], rows)


def with_figures(page: Path) -> str:
    """The page's text, with every block as the results now give it."""
    return BLOCK.sub(lambda block: f"{block[1]}\n{FIGURES[block[2]]()}\n\n{block[3]}", page.read_text(encoding="utf-8"))


def publish() -> None:
    for page, text in [(page, with_figures(page)) for page in PAGES]:
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser(__doc__).parse_args()
    publish()
