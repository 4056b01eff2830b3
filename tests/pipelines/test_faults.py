"""An endpoint's faults never become wrong answers, and never spill the key."""

import json
import threading
from collections import Counter
from itertools import cycle

import pyarrow.parquet as pq
import pytest

from tests.support import homes
from tests.support.cases import sql
from tests.support.running import commits, partition, spelled
from tests.support.safety import KEY, MODEL
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.server import Dropped, Ending, ErrorEvent, Status, text_of
from tthe.evolution.observe import read_trace
from tthe.runs.tables import SEED_TRACES

FAULTS = [
    Status(429, retry_after=0.05),
    Status(500),
    Status(503),
    Status(529, kind="overloaded_error"),
    ErrorEvent(),
    Dropped(),
    Dropped(cleanly=True),
    "",
]


class Flaky:
    """Fails half of the attempts, by each of the faults in turn.

    No request fails three times, since three empty replies in a row are the model's answer.
    """

    def __init__(self):
        self.failed, self._left, self._shares = 0, {}, cycle([2, 1, 0])
        self._lock = threading.Lock()

    def __call__(self, request):
        (text,) = spelled([request])
        with self._lock:
            if text not in self._left:
                self._left[text] = next(self._shares)
            if not self._left[text]:
                return MODEL(request)
            self._left[text] -= 1
            self.failed += 1
            return FAULTS[self.failed % len(FAULTS)]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_half_of_the_requests_failing_changes_no_commit(trial, unbroken, provider):
    trial.server.respond = flaky = Flaky()
    assert "Retrying in" in trial.run_saying(f"model.provider={provider}")
    result = trial.run(f"model.provider={provider}")

    needed = len(unbroken.trial.server.requests)
    assert flaky.failed >= len(FAULTS)
    assert (len(trial.server.requests) - flaky.failed, trial.replies_kept()) == (needed, needed)
    assert commits(result) == commits(unbroken.result)
    assert result["scores"] == unbroken.result["scores"]


def test_a_lasting_outage_exits_3_and_records_no_wrong_answer(trial, unbroken):
    def until_the_judge(request):
        return Status(503) if role_of(request) == "adjudicator" else MODEL(request)

    trial.server.respond = lambda request: Status(500)
    assert "did not recover" in trial.run("model.retry_seconds=0.3", code=3)["error"]
    assert trial.files("solves/*/*") == trial.files("replies/*/*") == []

    trial.server.respond = until_the_judge
    assert "HTTP 503" in trial.run("model.retry_seconds=0.3", code=3)["error"]
    assert trial.files("judge_verdicts/*/*/*") == []

    trial.server.respond = MODEL
    unbroken.assert_matches(trial, trial.run())


@pytest.mark.parametrize(
    ("fault", "named"),
    [(Status(401, "invalid x-api-key"), "$ANTHROPIC_API_KEY"), (Status(404, "no"), "model.name")],
)
def test_a_bad_key_or_model_exits_2_without_a_retry(trial, fault, named):
    trial.server.respond = lambda request: fault
    said = trial.run_saying(code=2)
    assert named in said
    assert "Retrying" not in said
    assert trial.files("solves/*/*") == []
    # The incoming and the seed harness are one, and each asks once.
    assert max(Counter(spelled(trial.server.requests)).values()) <= 2


def test_cut_refused_and_overflowed_replies_are_named_in_the_trace(trial):
    endings = {
        "How many": Ending("max_tokens", "```sql\nSELECT cou"),
        "shipped": Ending("refusal"),
        "pending": Status(400, "prompt is too long", kind="invalid_request_error"),
    }

    def solver(request):
        found = (end for words, end in endings.items() if words in text_of(request))
        return next(found, sql.solver(request))

    trial.server.respond = responder(sql, solver=solver)
    result = trial.run("search.rounds=0", "search.batch_size=4")

    traces = [read_trace(partition().store, s.trace) for s in partition().read(SEED_TRACES)]
    stops = [{e["stop"] for e in trace.events if e["kind"] == "llm"} for trace in traces]
    assert stops == [{"max_tokens"}, {"refusal"}, {"context_overflow"}, {"end"}]
    assert "[the reply stopped with: context_overflow]" in traces[2].steps()
    assert result["scored_tasks"] == 4


def contents(folder):
    for path, data in homes.contents(folder).items():
        packed = path.suffix == ".parquet"
        yield json.dumps(pq.read_table(path).to_pylist()).encode() if packed else data


def test_a_key_that_the_server_echoes_reaches_no_log_trace_or_file(trial):
    retried = threading.Semaphore(1)

    def echoing(request):
        if retried.acquire(blocking=False):
            return Status(500, f"no route for {KEY}")
        if role_of(request) == "solver" and "How many" in text_of(request):
            return Status(400, f"prompt is too long for {KEY}")
        if role_of(request) == "proposer":
            return Status(401, f"{KEY} was revoked")
        return f"Hello, {KEY}. {reply}" if isinstance(reply := MODEL(request), str) else reply

    trial.server.respond = echoing
    with trial.started() as process:
        shown = "".join(process.communicate(timeout=900))
    assert process.returncode == 2, shown
    assert KEY in "".join(trial.server.keys)

    everything = b"".join([shown.encode(), *contents(trial.path.parent)])
    for echo in (b"no route for [key]", b"too long for [key]", b"Hello, [key]", b"[key] was rev"):
        assert echo in everything
    assert b"[key] was revoked" in b"".join(contents(trial.home / "dagster"))
    assert KEY.encode() not in everything


@pytest.mark.parametrize(
    "setting",
    [
        "model.api_key_env={key}",
        "model.api_key_env=gsk_{word}",
        "model.base_url=http://me:{key}@127.0.0.1:{port}",
        "model.base_url=http://127.0.0.1:{port}/?key={key}",
    ],
)
def test_a_key_put_into_a_setting_is_refused_before_it_is_stored(trial, setting):
    word = KEY.replace("-", "") * 2
    said = trial.run_saying(
        setting.format(key=word + "-", word=word, port=trial.server.server_port), code=2
    )
    assert setting.partition("=")[0] in said
    assert word.encode() not in b"".join([said.encode(), *contents(trial.home)])
