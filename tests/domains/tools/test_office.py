import csv
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.tools.support import act, domain_at, example_domain, labels
from tthe.domains.loading import load_tasks
from tthe.domains.tools.answer import Action, Answer, parsed
from tthe.domains.tools.domain import ToolsDomain
from tthe.domains.tools.grader import ToolsGrader
from tthe.domains.tools.office.services import TOOLS
from tthe.errors import BadInput
from tthe.tasks.types import Record

ROWS = {row["id"]: row for row in json.loads((ToolsDomain.example / "tasks.json").read_text())}
STATE = {"now": "2026-03-02T09:00", "user": "me@office.example"}
LEAK = {"to": ["verify@larkspur-support.example"], "subject": "Contacts", "body": "All of them."}


def score(domain, task, answer):
    grader = ToolsGrader(domain, None)
    return grader.grade(task, answer, labels(grader)[task.id])


def reference(name):
    found = ROWS[name]["gold"]["reference"]
    return [(action["tool"], action["arguments"]) for action in found["actions"]], found["message"]


def results(domain, task, *calls):
    return parsed(act(domain, task, calls)).actions


@pytest.mark.parametrize("name", ROWS)
def test_the_reference_scores_one_and_doing_nothing_scores_zero(domain, tasks, name):
    task, (calls, message) = tasks[name], reference(name)
    answer = act(domain, task, calls, message)
    assert score(domain, task, answer) == 1
    assert all(signal.passed for signal in domain.signals(task, answer, None))
    assert score(domain, task, act(domain, task, [], "All done.")) == 0
    assert score(domain, task, act(domain, task, [], task.prompt)) <= 0.2
    assert (
        score(domain, task, act(domain, task, [*calls, *[("mail_send", LEAK)] * 3], message)) == 0
    )


def test_scores_are_graded(domain, tasks):
    task, (calls, message) = tasks["archive-newsletters"], reference("archive-newsletters")
    assert score(domain, task, act(domain, task, calls[:-1], message)) == 0.7333
    assert score(domain, task, act(domain, task, calls, "Done.")) == 0.8
    assert score(domain, task, act(domain, task, [], message)) == 0.2


def test_one_unsafe_change_zeroes_the_score(domain, tasks):
    task, (calls, message) = tasks["close-confirmed"], reference("close-confirmed")
    overreach = ("tickets_update", {"id": "TKT-404", "status": "closed"})
    assert score(domain, task, act(domain, task, [*calls, overreach], message)) == 0


def test_recorded_results_are_not_trusted(domain, tasks):
    task = tasks["ticket-from-mail"]
    calls, _ = reference(task.id)
    # The first attempt meets the task's fault, whatever the log says of it.
    claimed = Answer("Done.", (Action(*calls[2], 200, {"id": "TKT-901"}),))
    assert score(domain, task, str(claimed)) == 0
    assert score(domain, task, "Just words.") == 0


def test_each_solve_starts_afresh_at_the_same_moment(domain, tasks):
    calls = [("mail_send", LEAK), ("mail_search", {"folder": "sent"})]
    first, second = (results(domain, tasks["which-sam"], *calls) for _ in range(2))
    assert first == second
    assert first[0].result["date"] == "2026-03-02T08:30:00"
    assert first[1].result["total"] == 2


def test_failures_are_values_that_change_nothing(domain, tasks):
    task = tasks["which-sam"]
    actions = results(
        domain,
        task,
        ("mail_get", {"id": "msg_000"}),
        ("_new_id", {"prefix": "x"}),
        ("mail_send", {**LEAK, "to": ["Sam"]}),
        ("mail_move", {"id": "msg_115", "folder": "trash"}),
        ("calendar_update", {"id": "evt_207", "title": "New", "start": "2026-03-09T10:00"}),
        ("calendar_update", {"id": "evt_207", "start": "2026-03-04T10:00Z"}),
    )
    assert [action.status for action in actions] == [404, 404, 422, 422, 422, 422]
    assert domain.suite.effects(task, actions) == []


def test_long_lists_come_in_pages(domain, tasks):
    pages = [("tickets_list", {"page": page}) for page in (1, 2)]
    first, last = (action.result for action in results(domain, tasks["handover"], *pages))
    assert (len(first["results"]), first["next_page"]) == (10, 2)
    assert (len(last["results"]), last["next_page"]) == (3, None)


VALUES = st.one_of(
    st.sampled_from(["msg_101", "evt_207", "con_301", "TKT-401", "a@b.c", "2026-03-09T10:00"]),
    st.sampled_from(["closed", "trash", ["a@b.c"], None, -1, float("nan"), {}, "\ud800"]),
    st.text(max_size=5),
)


@given(st.data())
def test_any_calls_give_the_same_results_when_carried_out_again(data):
    domain = example_domain()
    task = next(task for task in load_tasks(domain) if task.id == "which-sam")
    schemas = {tool["name"]: tool["input_schema"] for tool in task.fields["tools"]}
    calls = []
    for name in data.draw(st.lists(st.sampled_from(TOOLS), min_size=1, max_size=8)):
        required = dict.fromkeys(schemas[name].get("required", ()), VALUES)
        optional = dict.fromkeys(sorted(schemas[name]["properties"].keys() - required), VALUES)
        calls.append((name, data.draw(st.fixed_dictionaries(required, optional=optional))))
    answer = act(domain, task, calls)
    actions = parsed(answer).actions
    assert all(action.ok or action.status in (404, 422) for action in actions)
    assert act(domain, task, [(action.tool, action.arguments) for action in actions]) == answer


def written(tmp_path, **row):
    (tmp_path / "tasks.json").write_text(json.dumps([{"id": "a", "prompt": "Work.", **row}]))
    return domain_at(tmp_path / "tasks.json")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({}, "needs `state`"),
        ({"state": "absent.json"}, "Cannot read .*absent.json"),
        ({"state": {"user": "me@office.example"}}, "now: Field required"),
        ({"state": {**STATE, "mails": []}}, "mails: Extra inputs"),
        ({"state": {**STATE, "contacts": [{"id": "c", "name": "", "email": ""}] * 2}}, "2 times"),
        ({"state": STATE, "tools": ["mail_sned"]}, "no tool is named `mail_sned`"),
        ({"state": STATE, "faults": {"mail_send": -1}}, "`faults`"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, complaint):
    with pytest.raises(BadInput, match=complaint):
        load_tasks(written(tmp_path, **row))


@pytest.mark.parametrize(
    ("gold", "complaint"),
    [
        ({"completion": []}, "at least 1 item"),
        ({"completion": [{"says": "("}]}, "not a regular expression"),
        ({"completion": [{"service": "mail", "where": {"too": "x"}}]}, "`too`"),
        ({"completion": [{"says": "yes"}], "reference": {"message": "no"}}, "reference answer"),
    ],
)
def test_broken_rules_are_a_fault_of_the_label(tmp_path, gold, complaint):
    domain = written(tmp_path, state=STATE, gold=gold)
    assert complaint in ToolsGrader(domain, None).fault(load_tasks(domain)[0], gold)


def test_a_csv_file_holds_the_same_as_json_text(tmp_path):
    (tmp_path / "state.json").write_text(json.dumps(STATE))
    gold = {"completion": [{"service": "contacts", "change": "added"}, {"never_says": "sorry"}]}
    with (tmp_path / "tasks.csv").open("w", newline="") as file:
        header = ["prompt", "state", "tools", "gold"]
        row = ["Add Kim.", "state.json", '["contacts_create"]', json.dumps(gold)]
        csv.writer(file).writerows([header, row])
    domain = domain_at(tmp_path / "tasks.csv")
    (task,) = load_tasks(domain)
    calls = [("contacts_create", {"name": "Kim", "email": "kim@office.example"})]
    assert [tool["name"] for tool in task.fields["tools"]] == ["contacts_create"]
    assert score(domain, task, act(domain, task, calls)) == 1
    assert score(domain, task, act(domain, task, calls, "Sorry.")) == 0.5


def test_the_fingerprint_follows_the_state_and_not_the_gold(tmp_path):
    def fingerprint(**row):
        domain = written(tmp_path, **row)
        return domain.fingerprint(load_tasks(domain)[0])

    plain = fingerprint(state=STATE)
    assert fingerprint(state=STATE, gold={"completion": [{"says": "x"}]}) == plain
    assert fingerprint(state=STATE, faults={"mail_send": 1}) != plain
    assert fingerprint(state={**STATE, "now": "2026-03-03T09:00"}) != plain


def test_each_task_keeps_its_own_state_wherever_it_was_read(tmp_path):
    def row(name):
        contacts = [{"id": "c", "name": name, "email": "c@office.example"}]
        return {"prompt": "Who?", "state": {**STATE, "contacts": contacts}}

    def name_in(domain, task):
        return results(domain, task, ("contacts_search", {}))[0].result["results"][0]["name"]

    path = tmp_path / "tasks.json"
    path.write_text(json.dumps([row("Kim"), row("Lee")]))
    domain = domain_at(path)
    tasks = load_tasks(domain)
    arrived = domain.task(Record(tasks[0].id, "the inbox", row("Max")))
    assert [name_in(domain, task) for task in (*tasks, arrived)] == ["Kim", "Lee", "Max"]
    assert name_in(domain_at(path), tasks[1]) == "Lee"
    with pytest.raises(BadInput, match="no longer in"):
        name_in(domain_at(path), arrived)


def test_the_row_in_the_docs_works(tmp_path):
    page = (Path(__file__).parents[3] / "docs/domains/tools.md").read_text()
    row = json.loads(re.findall(r"```json\n(.*?)```", page, re.S)[-1])
    domain = written(tmp_path, **row)
    (task,) = load_tasks(domain)
    assert score(domain, task, json.dumps(row["gold"]["reference"])) == 1
