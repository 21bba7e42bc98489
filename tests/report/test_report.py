import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scored import held_out, noisy_scores

from rarerank import RareClassifier, RareRankError, compare
from rarerank.decision.binary import BinaryDecision
from rarerank.metrics import assess
from rarerank.report import write_comparison_report, write_model_report

LABEL = "</script><img src=x onerror=\"document.title='run'\">é"
COLUMN = "</svg><script>document.title='run'</script> $x_{$ {{ 7*7 }}"
COUNTS = ("caught", "missed", "false_flags")


def table(seed=0):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({COLUMN: rng.normal(size=600), "other": rng.normal(size=600)})
    risk = X[COLUMN].to_numpy() + 0.6 * rng.normal(size=600)
    return X, np.where(risk > 1.3, LABEL, "ok"), risk


def fit(X, y, **settings):
    return RareClassifier("trees", n_jobs=1, random_state=0, **settings).fit(X, y)


@pytest.fixture(scope="module")
def fitted():
    return fit(*table()[:2])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Writes a report and opens it. No page may fetch anything, fail, or turn a user's text into elements."""
    page, path, problems = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))

    def show(write, *arguments):
        write(path, *arguments)
        page.goto(path.as_uri())
        assert not problems and page.title().endswith("rarerank")
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
        return page

    yield show
    page.close()
    assert not problems


def counts(explorer):
    return [float(explorer.locator(f"[data-field={name}]").inner_text().replace(",", "")) for name in COUNTS]


def test_the_verdict_comes_first_and_names_stay_text(show, fitted):
    page = show(write_model_report, replace(fitted.model_, target=COLUMN), None, LABEL)
    assert page.locator("h1").inner_text() == fitted.assess().verdict and "<img src=x" in fitted.assess().verdict
    assert COLUMN in page.locator("th").all_inner_texts()
    assert page.locator(".explorer h3").all_inner_texts() == ["Precision and recall", "Gain", "Calibration"]
    assert page.locator(".shape h3").first.inner_text() == COLUMN
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_slider_starts_at_the_printed_counts_and_each_goal_gives_the_counts_shown(show, fitted):
    X, y, _ = table(1)
    found, positive = fitted.assess(X, y), y == LABEL
    page = show(write_model_report, fitted.model_, found)
    slider, marker = page.locator("input"), page.locator(".marker").first
    start, place, last = counts(page), marker.get_attribute("cx"), int(slider.get_attribute("max"))
    assert start == [getattr(found.counts, name) for name in COUNTS] and not page.locator(".differs").count()
    for stop in (0, last // 4, last - 5, last):
        slider.fill(str(stop))
        flagged = fitted.with_goal(page.locator(".when-moved code").inner_text()).predict(X) == LABEL
        assert counts(page) == [np.sum(flagged & positive), np.sum(~flagged & positive), np.sum(flagged & ~positive)]
    assert marker.get_attribute("cx") == "100%" != place
    page.get_by_role("button").click()
    assert counts(page) == start and marker.get_attribute("cx") == place


def test_the_slider_shows_money_and_every_part_fits_a_phone(show, fitted):
    (X, y, _), (new, new_y, _) = table(), table(1)
    X, new = (one.with_columns(price=(2 * pl.col("other")).exp() * 10) for one in (X, new))
    model = fit(X, y, amount="price", goal="review_cost=2")
    asked = {"by": [LABEL, "ok"] * 300, "against": fitted, "top": 9, "rows": 2, "time": np.arange(600)}
    page = show(write_model_report, model.model_, model.assess(new, new_y, **asked))
    slider, stakes = page.locator("input"), new["price"].to_numpy() * (new_y == LABEL)
    for stop in (0, 40, slider.get_attribute("max")):
        slider.fill(str(stop))
        goal = page.locator(".when-moved code").inner_text()
        flagged = model.with_goal(goal).predict(new) == LABEL
        shown = [float(page.locator(f"[data-field={name}]").inner_text().replace(",", "")) for name in ("saved", "net")]
        assert shown == pytest.approx([stakes[flagged].sum(), (stakes - 2)[flagged].sum()], abs=0.51)
    parts = {"Against the old model", "A queue of fixed size", "Period by period", "The worst misses"}
    assert (
        parts <= set(page.locator("h2").all_inner_texts()) and LABEL in page.locator(".breakdown th").all_inner_texts()
    )
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.set_viewport_size({"width": 718, "height": 1000})  # an A4 page within its margins
    page.emulate_media(media="print")
    assert page.evaluate("[...document.querySelectorAll('.card')].every(card => card.scrollWidth <= card.clientWidth)")


def test_a_report_from_a_model_alone_names_no_customer_and_no_rare_value(tmp_path):
    rng = np.random.default_rng(0)
    customer = np.repeat(np.arange(60), 25)
    town = np.where(np.arange(1500) % 300 == 0, "Lonely", rng.choice(["North", "South"], 1500))
    X = pl.DataFrame(
        {"customer": np.char.add("C-", customer.astype(str)), "town": town, "sum": rng.lognormal(5, 1, 1500)}
    )
    y = (customer < 8) * 3 + (town == "North") + np.log(X["sum"].to_numpy()) + rng.normal(size=1500) > 8
    model = fit(X, y)
    write_model_report(tmp_path / "report.html", model.model_)
    page = (tmp_path / "report.html").read_text()
    assert "has met before" in page and "North" in page and "By sum" in page
    assert "C-" not in page and "Lonely" not in page and not any(f"{value:.6g}" in page for value in X["sum"].top_k(20))


def test_counts_that_differ_from_the_printed_ones_are_explained(show, fitted):
    found = fitted.assess()
    page = show(write_model_report, fitted.model_, replace(found, counts=replace(found.counts, caught=1234.0)))
    assert "1,234 caught" in page.locator(".differs").inner_text()


@pytest.mark.parametrize("rows", [slice(0, 1), table(1)[1] == "ok", table(1)[1] == LABEL])
def test_a_file_of_one_class_has_counts_and_no_curves(show, fitted, rows):
    X, y, _ = table(1)
    rows = np.arange(600)[rows]
    page = show(write_model_report, fitted.model_, fitted.assess(X[rows], y[rows]))
    assert sum(counts(page)[:2]) == np.sum(y[rows] == LABEL) and not page.locator(".explorer svg").count()


@pytest.mark.parametrize("scale", [1, 0])
def test_the_page_stays_small_for_many_rows_and_survives_tied_scores(show, fitted, tmp_path, scale):
    scores, levels = noisy_scores(200_000, base_rate=0.01)
    held = held_out(scores * scale, levels)
    model = replace(
        fitted.model_,
        held=held,
        profile=replace(fitted.model_.profile, bands=(), weak_segment=None),
        decision=BinaryDecision.fit(held, "f1"),
    )
    page = show(write_model_report, model, assess(model))
    assert sum(counts(page)[:2]) == levels.sum() and (tmp_path / "report.html").stat().st_size < 100_000


@pytest.mark.parametrize("ordinal", [False, ["low", LABEL, "high"]])
def test_several_classes_get_a_row_each_and_a_confusion_table(show, ordinal):
    X, _, risk = table()
    model = fit(X, np.array(["low", LABEL, "high"])[np.digitize(risk, [0.5, 1.5])], ordinal=ordinal)
    page = show(write_model_report, model.model_)
    cells = [cell.replace("·", "0") for cell in page.locator(".confusion td").all_inner_texts()]
    assert list(map(float, cells)) == np.ravel(model.assess().confusion).tolist()
    assert LABEL in page.locator(".confusion th").all_inner_texts()
    assert ("Mean absolute error" in page.inner_text("main")) == bool(ordinal)


@pytest.mark.parametrize("n_tables", [1, 3])
def test_each_comparison_has_its_verdict_intervals_and_slider(show, n_tables):
    settings = {"cv": 3, "repeats": 1, "n_jobs": 1, "random_state": 0}
    results = {f"{COLUMN}{k}": compare(*table(k)[:2], ["logistic", "tree"], **settings) for k in range(n_tables)}
    last = f"{COLUMN}{n_tables - 1}"
    results[last] = replace(results[last], failures={"net": LABEL})
    page = show(write_comparison_report, results)
    assert "<img src=x" in page.locator("h1").first.inner_text()
    assert page.locator("h1.long").all_inner_texts() == [result.verdict for result in results.values()]
    assert page.locator(".ranking .interval").count() == 2 * n_tables
    assert page.locator(".warning").inner_text() == f"net failed: {LABEL}"
    assert ("Spearman" in page.inner_text("main")) == (n_tables == 3)
    page.locator("input").last.fill("0")
    caught = [counts(explorer)[0] for explorer in page.locator(".explorer").all()]
    assert caught[-1] == 0 and all(caught[:-1])


def test_a_report_that_cannot_be_written_says_so_and_leaves_nothing(fitted, tmp_path):
    with pytest.raises(RareRankError, match="Cannot write"):
        write_model_report(tmp_path / "missing" / "report.html", fitted.model_)
    assert not list(tmp_path.iterdir())
