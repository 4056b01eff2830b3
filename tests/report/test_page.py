"""The HTML report, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.report.runs import markup, remove, roll_back_first_batch
from tests.support.cases import sql
from tests.support.ui import browser_page
from tthe.report import html
from tthe.runs.tables import COMMITS, TRACES

pytestmark = pytest.mark.browser

SETTLED = "body[data-ready]:not(:has([aria-busy]))"
PATIENCE = {"timeout": 60_000}


@pytest.fixture(scope="module")
def page():
    with browser_page(1200, 900) as opened:
        yield opened


@pytest.fixture
def look(page, tmp_path):
    """Opens a run's report. Whatever the test then does may log nothing and fetch nothing."""
    out, noise = tmp_path / "report.html", []
    listeners = {
        "console": lambda message: noise.append(message.text),
        "pageerror": lambda error: noise.append(error),
        "request": lambda request: request.url == out.as_uri() or noise.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_report(stored, *options):
        stored.tthe("report", "--out", out, *options)
        page.goto(out.as_uri())
        page.wait_for_selector(SETTLED)
        return page

    yield open_report
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert noise == []


def says(page, selector, *texts):
    for text in texts:
        expect(page.locator(selector)).to_contain_text(text, **PATIENCE)


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")


def test_every_section_shows_the_run_and_markup_stays_text(look, shop):
    page = look(shop)
    says(page, "h1", "scored 75.0%, against the seed's 25.0%")
    says(page, "#conclusion", "no verdict", "waits for tthe approve", "submit in 2 of 8 proposals")
    expect(page.locator("#scores .chart .mark")).to_have_count(6, **PATIENCE)
    expect(page.locator("#arms .chart .label")).to_have_text(["seed", "evolved"], **PATIENCE)
    says(page, "#policies", "1. Step 1.", "2. Step 2.", markup("card"), markup("task"))
    says(page, "#policies", "Before: b1r1✗ wrong", "After: b1r2✓ right")
    says(page, "#lineage", "waits for approval", "1 failed", "1 out", "✓ loads", sql.HINT)
    expect(page.locator("#matrix tbody tr").last.locator("td")).to_have_text(
        ["A 0.10 ✗", "A 0.10 ✗", "A 0.10 ✗", "B 0.90 ✓"]
    )
    says(page, "#matrix", markup("ruling"))
    says(page, "#regret", "regret is 0.0 points")
    says(page, "#signals", "health", "Brier score is 0.010")
    says(page, "#cost", f"{sum(shop.tthe('show')['tokens'].values()):,}")
    says(page, "#traces", markup("reply"), "ctx.sql")

    page.click(".node.failed")
    says(page, "#lineage .panel", "submitted nothing: refusal")
    page.click(".node.out")
    says(page, "#lineage .panel", "✗ loads", "SyntaxError")
    unfold(page)
    says(page, "#policies", markup("source"))
    page.get_by_text("The proposer's conversation").click()
    says(page, "dialog", "submit_harness", "def solve(:")
    assert page.locator(".planted").count() == 0


def test_the_keyboard_reaches_a_trace_and_a_narrow_dark_page_fits(look, shop):
    page = look(shop)
    page.locator("#matrix .cell").first.focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    says(page, "dialog", "Task q1, batch 0", "status = 'shipped'", "✗ wrong")
    page.select_option("dialog select", "b1r2")
    says(page, "dialog", "status = 'S'", "✓ right")
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_have_attribute(
        "aria-label", re.compile("incumbent on task q1")
    )

    page.fill("#traces input", "PENDING")
    says(page, "#traces", "1 task", "status = 'P'")
    page.fill("#traces input", "no such words")
    says(page, "#traces", "No task matches")
    page.locator("#lineage").get_by_text("Next").click()
    says(page, "#matrix table", "q2", "q3")

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.set_viewport_size({"width": 360, "height": 700})
    unfold(page)
    expect(page.locator("#scores .chart svg")).to_have_attribute("width", "328", **PATIENCE)
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360, **PATIENCE)
    page.set_viewport_size({"width": 1200, "height": 900})


def test_without_labels_no_accuracy_is_claimed_and_a_failed_judge_is_named(look, unlabelled):
    page = look(unlabelled)
    says(page, "#conclusion", "changed in 0 of 1 batch.", "claims no accuracy", "judge failed")
    says(page, "#matrix", "judge failed: refusal", "0.90")
    says(page, "#signals", "reliability is unknown", "health")
    says(page, "#cost", "proposer")
    shown = " ".join(page.locator("section:not(#cost)").all_inner_texts())
    assert not re.search(r"\d%|✓ right|✗ wrong", shown)


def test_a_study_leads_with_its_verdict_and_each_run_can_be_chosen(look, study):
    page, result = look(study), study.tthe("show")
    says(page, "#conclusion", *result["summary"], "at equal cost")
    arms = ["seed", "evolved", "vote-tokens"]
    expect(page.locator("#arms .chart .label")).to_have_text(arms, **PATIENCE)
    says(page, "#arms", result["verdict"], "2 of 2")
    for number, run in enumerate(result["runs"]):
        page.select_option("#run select", str(number))
        page.wait_for_selector(SETTLED)
        page.select_option("#matrix select", "0")
        tasks = [
            task["task_id"] for task in study.tthe("show", "--run", run, "--batch", 0)["tasks"]
        ]
        expect(page.locator("#matrix tbody th strong")).to_have_text(tasks, **PATIENCE)


def test_graded_scores_show_as_marks_and_traces_give_way_to_size(look, graded, monkeypatch):
    monkeypatch.setattr(html, "TRACE_BYTES", 1)
    page = look(graded)
    says(page, "#conclusion", "Scores are graded", "traces of the last 2 batches")
    says(page, "#matrix tbody", "25%")
    says(page, "#traces", "Model call")
    page.fill("#traces input", "t29")
    says(page, "#traces", "built without these steps")


def test_a_stale_batch_a_rollback_and_a_lost_trace_are_shown(look, shop, tmp_path):
    stored = shop.copy(tmp_path)
    roll_back_first_batch(stored)
    lost = stored.store.partition("trial", 0).read(TRACES)[0].trace
    (stored.home / "store" / "traces" / f"{lost}.json").unlink()
    page = look(stored)
    says(page, "#conclusion", "Batch 1 is stale", "1 rollback", "nothing has tested", "1 record")
    says(page, "#policies", "the final harness is the seed harness")
    says(page, "#lineage", "Rollback", markup("note"))
    page.select_option("#traces .panel select", "incumbent")
    says(page, "#traces", "missing from the store")
    page.select_option("#matrix select", "1")
    says(page, "#matrix", "This batch is stale")
    assert page.locator("#matrix .cell.good, #matrix .cell.bad").count() == 0


def test_a_run_with_no_commit_yet_has_a_report(look, shop, tmp_path):
    stored = shop.copy(tmp_path)
    remove(stored, COMMITS, 0)
    says(look(stored), "main", "nothing to conclude", "0 of 2 batches", "No batch is committed")
