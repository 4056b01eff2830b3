"""A task's earlier turns, as a person reads them."""

import json
from importlib.resources import files

import pytest

from tests.support.simulated_judges import pair_of
from tests.support.ui import browser_page
from tthe.comparison.sheet import sheet_row

SAID = [("user", 'Order "7"\nis late.'), ("assistant", "<b>Sorry.</b>"), ("user", "And now?")]
CHAT = {"messages": [{"role": role, "content": text} for role, text in SAID], "plan": "gold"}
NO_CHAT = {"messages": [7, None]}
EARLIER = '[user] Order "7"\nis late.\n[assistant] <b>Sorry.</b>'


def test_on_the_sheet_and_so_in_the_reports_form():
    def cell(fields):
        pair = pair_of(0, 0.1, 0.9)
        task = pair.task.model_copy(update={"prompt": "And now?", "fields": json.dumps(fields)})
        return sheet_row(pair.model_copy(update={"task": task}))["task"]

    assert cell(CHAT) == f"Earlier turns:\n{EARLIER}\n\nThe turn to answer:\nAnd now?\nplan: gold"
    assert cell(NO_CHAT) == "And now?\nmessages: [7, null]"


@pytest.mark.browser
def test_beside_a_trace():
    with browser_page(800, 600) as page:
        for name in ("dom.js", "traces.js"):
            page.add_script_tag(content=(files("tthe.report") / "page" / name).read_text())

        def blocks(fields):
            show = "(fields) => put(document.body, fieldsView({ fields }))"
            page.evaluate(show, json.dumps(fields))
            for summary in page.locator("summary").all():
                summary.click()
            page.wait_for_selector("details:last-child pre")
            return page.locator("pre").all_text_contents()

        assert blocks(CHAT) == [EARLIER, '{\n "plan": "gold"\n}']
        assert list(map(json.loads, blocks(NO_CHAT))) == [NO_CHAT]
