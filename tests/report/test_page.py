"""The HTML report, in Chromium."""

import gzip
import re
from base64 import b64decode

import pytest
from playwright.sync_api import expect

from tests.report.runs import ARABIC, markup, remove, roll_back_first_batch
from tests.support.cases import sql
from tests.support.lessons import LESSONS
from tests.support.ui import browser_page
from tthe.report import packs
from tthe.runs.tables import COMMITS, TRACES

pytestmark = pytest.mark.browser

SETTLED = "body[data-ready]:not(:has([aria-busy]))"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 760}
WORD_PLACES = """(element, words) => words.map((word) => {
    const range = new Range(), text = element.firstChild, at = text.data.indexOf(word);
    range.setStart(text, at);
    range.setEnd(text, at + word.length);
    return range.getBoundingClientRect().x;
})"""
FRAMES = "async () => { for (let n = 0; n < 5; n++) await new Promise(requestAnimationFrame); }"
PATIENCE = 60_000


@pytest.fixture(scope="module")
def page():
    with browser_page(1200, 900) as opened:
        opened.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield opened


@pytest.fixture
def look(page, tmp_path):
    """Opens a run's report. Whatever the test then does may log nothing and fetch nothing."""
    out, noise = tmp_path / "report.html", []
    listeners = {
        "console": lambda message: noise.append(message.text),
        "pageerror": lambda error: noise.append(error),
        "request": lambda request: (
            request.url.startswith(("blob:", out.as_uri())) or noise.append(request.url)
        ),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_report(stored, *options, size=DESKTOP):
        stored.tthe("report", "--out", out, *options)
        page.set_viewport_size(size)
        page.goto(out.as_uri())
        page.wait_for_selector(SETTLED)
        return page

    yield open_report
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert noise == []


def says(page, selector, *texts):
    for text in texts:
        expect(page.locator(selector)).to_contain_text(text)


def settle(page):
    """After a click, parts are filled in late, and the page scrolls four frames after that."""
    page.wait_for_selector(SETTLED)
    page.evaluate(FRAMES)


def unfold(page):
    settle(page)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_without_labels_a_reader_gets_from_the_decision_to_both_traces_and_back(
    look, learner, size
):
    page = look(learner, size=size)
    for text in ("By the judge's estimate", "Ship it", "Did it help?", "What did it cost?"):
        expect(page.get_by_text(text).first).to_be_in_viewport()
    first_screen = page.locator("#conclusion").inner_text()
    assert "feedback on 1 case" in first_screen
    assert not re.search(r"prequential|transductive|seed|B=", first_screen)

    page.get_by_text("See the answers").click()
    settle(page)
    page.get_by_text("Both traces of q9").click()
    for side, answer in (("before", "SELECT -1"), ("after", "SELECT 9")):
        expect(page.locator(f"dialog .{side} .step.model")).to_contain_text(answer)
    says(page, "dialog", "Judge prefers the new", "One of them fits the data.")
    link = page.url
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.get_by_text("Both traces of q9")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    page.go_back()
    expect(page.locator("h1")).to_be_in_viewport()

    page.goto("about:blank")
    page.goto(link)
    says(page, "dialog", "Task q9", "Trace before", "Trace after")
    page.get_by_role("button", name="← Back").click()
    expect(page.locator("#changes-title")).to_be_in_viewport()


def test_filters_searches_and_sections_have_addresses(look, learner):
    page = look(learner)
    says(page, "#changes", markup("task"))
    page.fill("#changes input", "zanzibar")
    page.fill("#traces input", "ZANZIBAR")
    says(page, "#traces", "1 task", "q18")
    expect(page.locator("#changes .change")).to_have_count(1)
    page.get_by_role("button", name="With feedback").click()
    page.reload()
    expect(page.locator("#casebook-title")).to_be_in_viewport()
    expect(page.locator("#casebook [aria-pressed=true]")).to_have_text("With feedback 1")

    address = page.url.partition("#")[0]
    page.goto("about:blank")
    page.goto(f"{address}#matrix")
    page.wait_for_selector(SETTLED)
    assert 0 < page.locator("#matrix").bounding_box()["y"] < 100

    page.goto(f"{address}#changes?view=change&task=q15")
    says(page, "dialog", ARABIC)
    first, last = page.locator("dialog .prompt").evaluate(WORD_PLACES, ["ما", "الجدول"])
    assert first > last
    assert page.locator(".planted").count() == 0


def test_sentences_added_to_one_line_all_stay_in_force(look, learner):
    page = look(learner)
    expect(page.locator("#policies .policy")).to_have_count(3)
    expect(page.locator("#policies .diff mark").last).to_contain_text(" ".join(LESSONS))
    assert "rewrote or removed" not in page.locator("#policies").inner_text()


def test_ticks_on_the_page_download_as_a_sheet_that_compare_takes(look, learner, tmp_path):
    stored = learner.copy(tmp_path)
    page = look(stored)
    page.get_by_text("Tick them yourself").click()
    says(page, "dialog", "Download 0 of 9", "Neither is right")
    assert not re.search("prefers|Before|After", page.locator("dialog").inner_text())
    for task in page.locator("dialog .change").all()[:3]:
        task.get_by_text("Neither is right").click()
    page.reload()
    with page.expect_download() as download:
        page.get_by_text("Download 3 of 9").click()
    download.value.save_as(sheet := tmp_path / "ticks.csv")
    found = stored.tthe("compare", "--ticks", sheet)
    assert (found["ticks"], found["gain"]["estimate"]) == (3, pytest.approx(0.8 * 6 / 18))


def test_a_report_for_sharing_shows_figures_and_holds_no_data(look, shop):
    page = look(shop, "--no-traces")
    says(page, "main", "looks better", "2 of 8 proposals", "regret is 0.0", "health", "proposer")
    packed = page.locator("script[id^=pack]").all_text_contents()
    held = page.locator("main").inner_html() + "".join(
        gzip.decompress(b64decode(pack)).decode() for pack in packed
    )
    private = ["How many orders", "SELECT", "Oslo", "planted", sql.HINT, str(shop.path.parent)]
    assert [text for text in private if text in held] == []


def test_every_section_shows_the_run_and_markup_stays_text(look, shop):
    page = look(shop)
    says(page, "h1", "By your labels, the evolved harness looks better")
    says(
        page,
        "#conclusion",
        "scored 100%, and the original 0%",
        "waits for tthe approve",
        "submit in 2 of 8 proposals",
    )
    expect(page.locator("#scores .chart .mark")).to_have_count(6)
    expect(page.locator("#arms .chart .label")).to_have_text(["seed", "evolved"])
    unfold(page)
    says(page, "#policies", "1. Step 1.", "2. Step 2.", markup("card"), markup("task"))
    says(page, "#policies", "Before: b1r1✗ wrong", "After: b1r2✓ right")
    says(page, "#lineage", "waits for approval", "1 failed", "1 out", "✓ loads", sql.HINT)
    expect(page.locator("#matrix tbody tr").last.locator("td")).to_have_text(
        ["A 0.10 ✗", "A 0.10 ✗", "A 0.10 ✗", "B 0.90 ✓"]
    )
    says(page, "#matrix", markup("ruling"))
    says(page, "#regret", "regret is 0.0 points")
    says(page, "#signals", "health", "Brier score is 0.010")
    says(page, "#cost", f"{shop.tthe('show')['paid']['total']['tokens']:,}")
    says(page, "#traces", markup("reply"), "ctx.sql")

    page.click(".node.failed")
    says(page, "#lineage .panel", "submitted nothing: refusal")
    page.click(".node.out")
    says(page, "#lineage .panel", "✗ loads", "SyntaxError")
    unfold(page)
    says(page, "#policies", markup("source"))
    page.get_by_text("The proposer's conversation").click()
    expect(page.locator("dialog pre").get_by_text("def solve(:")).to_have_text("def solve(:\n")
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
    step = page.locator("#matrix").get_by_text("Next")
    settle(page)
    step.click()
    before = step.bounding_box()
    says(page, "#matrix table", "q2", "q3")
    page.locator("#matrix").get_by_text("Previous").click()
    says(page, "#matrix table", "q0", "q1")
    assert step.bounding_box() == before

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.set_viewport_size({"width": 360, "height": 700})
    unfold(page)
    expect(page.locator("#scores .chart svg")).to_have_attribute("width", "328")
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)
    expect(page.locator("dl").first).to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_without_labels_no_accuracy_is_claimed_and_a_failed_judge_is_named(look, unlabelled):
    page = look(unlabelled)
    says(page, "#conclusion", "has not changed", "judge failed")
    says(page, "#matrix", "judge failed: refusal", "0.90")
    says(page, "#signals", "reliability is unknown", "health")
    says(page, "#cost", "proposer")
    shown = " ".join(page.locator("section:not(#cost)").all_inner_texts())
    assert not re.search(r"\d%|✓ right|✗ wrong", shown)


def test_a_study_leads_with_its_verdict_and_each_run_can_be_chosen(look, study):
    page, result = look(study), study.tthe("show")
    says(page, "#conclusion", *result["summary"], "at equal cost")
    says(page, "#cost", "The whole study", f"{result['paid']['total']['tokens']:,}")
    arms = ["seed", "evolved", "vote-tokens"]
    expect(page.locator("#arms .chart .label")).to_have_text(arms)
    says(page, "#arms", result["verdict"], "2 of 2")
    for run in result["runs"]:
        page.select_option("#run select", run)
        page.reload()
        page.wait_for_selector(SETTLED)
        page.select_option("#matrix select", "0")
        tasks = [
            task["task_id"] for task in study.tthe("show", "--run", run, "--batch", 0)["tasks"]
        ]
        expect(page.locator("#matrix tbody th strong")).to_have_text(tasks)


def test_graded_scores_show_as_marks_and_traces_give_way_to_size(look, graded, monkeypatch):
    monkeypatch.setattr(packs, "TRACE_BYTES", 1)
    page = look(graded)
    says(page, "#conclusion", "Scores are graded", "traces of the last batches")
    says(page, "#matrix tbody", "25%")
    says(page, "#traces", "built without these steps")


def test_a_stale_batch_a_rollback_and_a_lost_trace_are_shown(look, shop, tmp_path):
    stored = shop.copy(tmp_path)
    roll_back_first_batch(stored)
    lost = stored.store.partition("trial", 0).read(TRACES)[0].trace
    (stored.home / "store" / "traces" / f"{lost}.json").unlink()
    page = look(stored)
    says(page, "#conclusion", "Batch 1 is stale", "1 rollback", "1 record")
    says(page, "#policies", "the final harness is the original one")
    says(page, "#lineage", "Rollback", markup("note"))
    page.select_option("#traces .panel select", "incumbent")
    says(page, "#traces", "missing from the store")
    page.select_option("#matrix select", "1")
    says(page, "#matrix", "This batch is stale")
    assert page.locator("#matrix .cell.good, #matrix .cell.bad").count() == 0


def test_a_run_with_no_commit_yet_has_a_report(look, shop, tmp_path):
    stored = shop.copy(tmp_path)
    remove(stored, COMMITS, 0)
    says(look(stored), "main", "unfinished, after 0 of 2 batches", "No batch is committed")
