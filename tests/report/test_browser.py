"""The reports in a real browser: nothing overlaps or is cut off, and the table of signals searches and sorts."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import sync_playwright

from rxvigil.pipelines.report.explorer import MOST_ROWS
from rxvigil.pipelines.results.masking import mask
from rxvigil.pipelines.results.store import stored_table
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.results.text import ratio
from rxvigil.pipelines.runner.job import load_job

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
OFFLINE = ["background-networking", "component-update", "sync", "quic"]
WIDTHS = {"screen": 1280, "print": 680}
"""In print, that of A4 less the margins."""

FAULTS = """() => {
  const faults = [], box = (element) => element.getBoundingClientRect();
  const across = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const down = (a, b) => Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  for (const svg of document.querySelectorAll("svg")) {
    const frame = box(svg), texts = [...svg.querySelectorAll("text")].map((text) => [text.textContent, box(text)]);
    texts.forEach(([words, own], place) => {
      if (across(own, frame) < own.width - 0.5 || down(own, frame) < own.height - 0.5)
        faults.push(`${svg.parentNode.id}: '${words}' is clipped`);
      for (const [others, other] of texts.slice(0, place))
        if (across(own, other) > 0.5 && down(own, other) > 1.5)
          faults.push(`${svg.parentNode.id}: '${words}' overlaps '${others}'`);
    });
  }
  for (const element of document.querySelectorAll("html, .listing, td, th, pre"))
    if (element.scrollWidth > element.clientWidth + 1) faults.push(`too wide: ${element.textContent.slice(0, 60)}`);
  return faults;
}"""


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        options = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE)]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=options).new_page()
        troubles = []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda request: request.url.endswith("report.html") or troubles.append(request.url))
        yield page
        assert not troubles


def show(tab, folder, media="screen"):
    tab.emulate_media(media=media)
    tab.set_viewport_size({"width": WIDTHS[media], "height": 900})
    tab.goto((folder / "report.html").as_uri())


@pytest.mark.parametrize("media", WIDTHS)
def test_nothing_overlaps_or_is_cut_off(tab, report_of, each_study, media):
    show(tab, report_of(each_study).folder, media)
    assert tab.evaluate(FAULTS) == []
    assert tab.evaluate("window.broken") is None


def test_the_check_sees_text_that_is_clipped_or_overlaps(tab, report_of):
    show(tab, report_of("contrast").folder)
    tab.evaluate("document.querySelector('#forest text').textContent = 'wider than the figure '.repeat(9)")
    faults = " ".join(tab.evaluate(FAULTS))
    assert "is clipped" in faults
    assert "overlaps" in faults


@pytest.fixture(scope="module")
def large_screen(report_of, tmp_path_factory):
    """A real run's report, made again with a signal list that is longer than the page may hold."""
    run, size, rng = report_of("screen").run, MOST_ROWS + 500, np.random.default_rng(1)
    job, folder = load_job(run.output.parent / "study.yaml"), tmp_path_factory.mktemp("large")
    paths = sorted(run.output.glob("private/*/tables/*.parquet"), key=lambda path: "signals" in path.parts)
    tables = {path.stem: stored_table(path) for path in paths}
    columns = {
        "rank": np.arange(1, size + 1),
        "label": [f"drug {number % 1000:03}" for number in range(size)],
        "outcome": [f"outcome {number // 1000:03}" for number in range(size)],
        "probability": np.linspace(1, 0, size),
        "signal": np.arange(size) < 40,
        "wide_rr": np.where(np.arange(size) == 7, np.nan, rng.lognormal(0, 1, size)),
        "exposed_events": rng.integers(0, 50, size),
    }
    rows = tables["signals"].rows.take(np.zeros(size, int))
    rows = pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)
    tables["signals"] = Table("signals", rows, ["exposed_events"])
    job.design.report(job.study, {name: mask(table, 5) for name, table in tables.items()}, [], folder)
    return folder, {name: values[:MOST_ROWS] for name, values in columns.items()}


def column(tab, title):
    place = tab.locator("#explorer th").all_inner_texts().index(title)
    return [cell.split("\n")[0] for cell in tab.locator(f"#explorer td:nth-child({place + 1})").all_inner_texts()]


def press(tab, name):
    tab.locator("#explorer").get_by_role("button", name=name).click()


def test_a_large_list_is_cut_to_its_likeliest_rows_and_paged(tab, large_screen):
    folder, _ = large_screen
    assert (folder / "report.html").stat().st_size < 5_000_000
    show(tab, folder)
    assert "likeliest 100,000 of the 100,500 rows" in tab.inner_text("#explorer caption")
    press(tab, "Next")
    assert tab.inner_text("#explorer output") == "Rows 16 to 30 of 100,000"
    assert column(tab, "Rank")[0] == "16"


def test_search_needs_every_word_in_any_column_and_case(tab, large_screen):
    show(tab, large_screen[0])
    tab.fill("#explorer input", "DRUG 998")
    assert tab.inner_text("#explorer output") == "Rows 1 to 15 of 100"
    tab.fill("#explorer input", "998 042")
    assert (column(tab, "Drug"), column(tab, "Outcome")) == (["drug 998"], ["outcome 042"])
    assert column(tab, "Rank") == ["42,999"]
    tab.fill("#explorer input", "signal")
    assert tab.inner_text("#explorer output") == "Rows 1 to 15 of 40"
    tab.fill("#explorer input", ".*")
    assert tab.inner_text("#explorer output") == "No row matches"


def test_sorting_is_by_value_with_blanks_last_and_keeps_the_search(tab, large_screen):
    folder, columns = large_screen
    rising = np.sort(columns["wide_rr"])[:-1]
    show(tab, folder)
    press(tab, "Wide")
    assert column(tab, "Wide") == [ratio(value) for value in rising[::-1][:15]]
    press(tab, "Wide")
    assert column(tab, "Wide") == [ratio(value) for value in rising[:15]]

    tab.fill("#explorer input", "signal")
    press(tab, "Drug")
    press(tab, "Drug")
    assert column(tab, "Drug")[:2] == ["drug 039", "drug 038"]


def test_small_counts_are_masked_and_do_not_sort_among_themselves(tab, large_screen):
    folder, columns = large_screen
    show(tab, folder)
    tab.fill("#explorer input", "998")
    press(tab, "Exposed events")
    press(tab, "Exposed events")
    events = columns["exposed_events"][998::1000]
    shown = sorted((0.5 if 0 < count < 5 else count, 999 + 1000 * place) for place, count in enumerate(events))[:15]
    assert "<5" in column(tab, "Exposed events")
    assert column(tab, "Exposed events") == ["<5" if count == 0.5 else str(count) for count, _ in shown]
    assert column(tab, "Rank") == [f"{rank:,}" for _, rank in shown]
