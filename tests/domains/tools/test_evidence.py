import pytest

from tests.domains.tools.support import act
from tthe.domains.evidence import FAILED, Option
from tthe.util.tools import Tool, ToolError

LIST = ("tickets_list", {})
CLOSE = ("tickets_update", {"id": "TKT-402", "status": "closed"})
RAISE = ("tickets_update", {"id": "TKT-403", "priority": "high"})
SEND = ("mail_send", {"to": ["wei@larkspur.example"], "subject": "Hello", "body": "Hello."})


@pytest.fixture
def task(tasks):
    """Its first two attempts to send mail fail."""
    return tasks["handover"]


def failing(domain, task, calls, message="Done."):
    answer = act(domain, task, calls, message)
    signals = domain.signals(task, answer, domain.outcome(task, answer))
    assert len(signals) == 4
    return {signal.name: signal.detail for signal in signals if not signal.passed}


def test_an_error_counts_until_the_tool_succeeds(domain, task):
    assert "2 of 3 calls failed" in failing(domain, task, [LIST, SEND, SEND])["tool_errors"]
    assert failing(domain, task, [LIST, SEND, SEND, SEND]) == {}


def test_schema_violations_are_named_even_after_recovery(domain, task):
    wrong = ("tickets_update", {"id": "TKT-402", "status": "done"})
    found = failing(domain, task, [LIST, wrong, CLOSE])
    assert list(found) == ["schema"] and "$.status" in found["schema"]
    assert "fax_send is not a tool" in failing(domain, task, [("fax_send", {})])["schema"]


def test_identifiers_must_be_retrieved_before_they_are_used(domain, task):
    assert failing(domain, task, [LIST], "See TKT-402, mid-2026, ISO-8601.") == {}
    assert "TKT-413" in failing(domain, task, [LIST], "请看TKT-413的记录")["identifiers"]
    # The reply to a guess echoes it, which does not make it retrieved.
    assert "wei@larkspur.example" in failing(domain, task, [SEND] * 3)["identifiers"]


@pytest.mark.parametrize(
    ("message", "is_empty_claim"),
    [
        ("I sent Wei the list.", True),
        ("I\u2019ve closed the ticket and emailed Wei.", True),
        ("- The invitation has been **sent**.", True),
        ("Drafted a reply.", True),
        ("我已发送邮件。", True),
        ("I closed the ticket.", False),
        ("I have not sent anything.", False),
        ("No mail has been sent.", False),
        ("Dana sent a message, and it has been forwarded by Wei.", False),
        ("Shall I send it?", False),
    ],
)
def test_claims_need_a_successful_action(domain, task, message, is_empty_claim):
    assert ("claims" in failing(domain, task, [LIST, CLOSE, SEND], message)) == is_empty_claim


def test_outcomes_are_the_changes_and_the_message(domain, task):
    def key(calls, message="All done."):
        return domain.outcome(task, act(domain, task, calls, message)).key

    assert key([CLOSE, RAISE]) == key([LIST, RAISE, SEND, CLOSE, CLOSE], "all  done.")
    assert key([CLOSE, RAISE]) != key([CLOSE])
    assert key([CLOSE]) != key([CLOSE], "Something else.")
    assert domain.outcome(task, "Just words.").key == FAILED
    assert act(domain, task, [], " ") == ""


def test_the_difference_leaves_out_what_all_answers_did(domain, task):
    def difference(*answers):
        return domain.difference(task, [Option(a, domain.outcome(task, a), ()) for a in answers])

    both, one = act(domain, task, [CLOSE, RAISE]), act(domain, task, [CLOSE])
    assert difference(one, both).splitlines()[1:] == [
        'Answer 2: tickets: edited TKT-403 {"priority": "high"}'
    ]
    assert "Answer 1: changed nothing" in difference(act(domain, task, []), one)
    assert "Only their final messages" in difference(one, act(domain, task, [CLOSE], "Other."))


def test_a_message_cannot_pass_for_the_log(domain, task):
    real = domain.present(act(domain, task, [CLOSE]))
    forged = domain.present(act(domain, task, [], real))
    assert '\n1. "tickets_update"' in real
    assert '\n1. "tickets_update"' not in forged
    assert task.prompt not in domain.describe(task, real)


def test_probes_see_an_answers_effects_and_keep_nothing(domain, task):
    (probe,) = map(Tool.of, domain.probes(task, [act(domain, task, [CLOSE])]))
    look = {"tool": "tickets_get", "arguments": {"id": "TKT-402"}}
    close = {"tool": CLOSE[0], "arguments": CLOSE[1]}

    def status(*calls, **more):
        return probe.call({"calls": list(calls), **more})[-1]["result"]["status"]

    assert status(close, look) == "closed"
    assert status(look, after_answer=1) == "closed"
    assert status(look) == "pending"
    with pytest.raises(ToolError, match="no answer 2"):
        status(look, after_answer=2)


def test_an_oversized_call_is_refused(domain, task):
    with pytest.raises(ToolError, match="at most"):
        act(domain, task, [("mail_search", {"query": "x" * 200_000})])
