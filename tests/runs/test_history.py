"""The bookmark gives what a walk over every commit gives, whatever happened in between."""

import random

import pytest

from tests.support.chains import commit_next, decide_on, new_experiment
from tthe.runs.history import current_link, due_harness, head_of, history
from tthe.store.files import Files


def expected_due(past, batch):
    restored = {d.after: d.harness for d in past.decisions if d.kind != "approve"}
    before = past.chain[batch - 1].commit.committed if batch else past.releases[0].harness
    return restored.get(batch, before)


@pytest.mark.parametrize("seed", range(6))
def test_commits_replaced_commits_and_late_decisions_in_any_order(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("tthe.runs.history.BOOKMARKS_A_PAGE", 3)
    store, draw, after = new_experiment(tmp_path), random.Random(seed), 0
    for _ in range(30):
        past, harness = history(store, "trial"), draw.choice("abc")
        if draw.random() < 0.3:
            after = max(after, past.length - draw.choice([0, 0, 1]))
            decide_on(store, draw.choice(["approve", "rollback", "edit"]), harness, after)
        else:
            batch = max(0, len(past.chain) - draw.choice([0, 0, 0, 0, 1, 3]))
            commit_next(store, batch, harness, review=draw.random() < 0.4)
        past, head = history(store, "trial"), head_of(store, "trial")
        assert (head.batches, head.latest) == (len(past.chain), past.head)
        assert (head.in_service, head.waiting) == (past.in_service, past.waiting)
        batch = draw.randrange(head.batches + 1)
        assert due_harness(store, "trial", batch) == expected_due(past, batch)
        assert current_link(store, "trial", batch) == [*past.chain, None][batch]
        assert due_harness(store, "trial", head.batches + 1) is None


def test_the_head_takes_as_many_reads_after_40_batches_as_after_4(tmp_path, monkeypatch):
    store, calls, counts = new_experiment(tmp_path), [], {}
    for method in ("read", "names"):
        real = getattr(Files, method)
        monkeypatch.setattr(Files, method, lambda *a, real=real: calls.append(1) or real(*a))
    for batch in range(40):
        calls.clear()
        commit_next(store, batch, f"harness {batch}")
        decide_on(store, "approve", f"harness {batch}", batch + 1)
        assert head_of(store, "trial").batches == batch + 1
        counts[batch + 1] = len(calls)
    assert counts[40] == counts[4]
