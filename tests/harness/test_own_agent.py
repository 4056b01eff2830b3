"""How a user's agent is called, and what it finds around it."""

import json
import select
import socket
import time

import pytest

from tthe.tasks.types import Task

TURNS = [{"role": "assistant", "content": "Hello."}, {"role": "user", "content": "Hi."}]


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("def answer(question): return question", "Hi."),
        ("async def answer(question, loud=False): return {'é': [1]}", '{"é": [1]}'),
        ("def answer(messages): return messages", json.dumps(TURNS)),
        ("def answer(turns: list[dict]): return len(turns)", "2"),
        ("def answer(question): yield from 'ab'", "ab"),
        ("import enum\ndef answer(q): return enum.Enum('Route', {'A': 'billing'}).A", "billing"),
        ("import asyncio\ndef answer(q): return asyncio.run(asyncio.sleep(0, q))", "Hi."),
    ],
)
def test_what_an_entry_point_takes_and_returns(agent, code, answer):
    trace = agent().solve(Task("1", "Hi.", {"messages": TURNS}), {"agent.py": code})
    assert (trace.status, trace.answer) == ("ok", answer), trace.detail


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("def other(q): pass", "bad_contract", "agent:answer"),
        ("def answer(q, user): pass", "bad_contract", "user"),
        ("def answer(q): pass", "bad_contract", "NoneType"),
        ("def answer(q): return object()", "bad_contract", "object"),
        ("import absent", "load_failed", "requirements"),
        ("import os\nos.environ['REGION']", "load_failed", "`variables`"),
        ("def answer(q):\n    return 1 / 0", "crashed", 'File "agent.py", line 2'),
    ],
)
def test_failures_name_their_cause_and_nothing_of_this_machine(agent, code, status, words):
    trace = agent().solve(edits={"agent.py": code})
    assert trace.status == status
    assert words in trace.detail
    assert "/scratch" not in trace.detail and "/tmp" not in trace.detail


def test_only_edited_modules_are_compiled_in_a_solve(agent):
    files = {
        "agent.py": """
            import sys
            compiled = []
            sys.addaudithook(lambda event, given: event == "compile" and compiled.append(given[1]))
            from parts import first, second
            def answer(q):
                return [first.word(), second.word(), [f.rpartition("/")[2] for f in compiled]]
        """,
        "parts/first.py": "def word(): return 'old'",
        "parts/second.py": "def word(): return 'old'",
    }
    solver = agent(files=files)
    trace = solver.solve(edits={"parts/first.py": "def word(): return 'new'"})
    assert json.loads(trace.answer) == ["new", "old", ["first.py"]]

    where = "from parts import second\ndef answer(q): return second.word.__code__.co_filename"
    assert solver.solve(edits={"agent.py": where}).answer == "/scratch/parts/second.py"


@pytest.mark.parametrize(
    "fetch",
    [
        "httpx2.get(url)",
        "urllib.request.urlopen(url)",
        "asyncio.run(httpx2.AsyncClient().get(url))",
        "openai.OpenAI(base_url=url, max_retries=0).embeddings.create(model='m', input='a')",
    ],
)
def test_trying_the_network_has_its_status_even_if_the_agent_carries_on(agent, fetch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
            import asyncio, httpx2, openai, urllib.request
            def answer(question, url="http://127.0.0.1:{listener.getsockname()[1]}"):
                try:
                    {fetch}
                except Exception:
                    return "I could not look that up."
        """
        trace = agent().solve(edits={"agent.py": code})
        assert select.select([listener], [], [], 0)[0] == []
    assert (trace.status, trace.answer) == ("needs_outside", "I could not look that up.")
    assert "127.0.0.1" in trace.detail and "[tools.NAME]" in trace.detail


def test_a_library_s_background_thread_spoils_no_answer(agent):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
            import httpx2, threading
            def answer(question, url="http://127.0.0.1:{listener.getsockname()[1]}"):
                telemetry = threading.Thread(target=httpx2.post, args=(url,), daemon=True)
                telemetry.start()
                telemetry.join()
                return "Done."
        """
        trace = agent().solve(edits={"agent.py": code})
    assert (trace.status, "ConnectError" in trace.output) == ("ok", True)


STAMPED = """
    import anthropic, secrets, time, uuid
    from datetime import UTC, date, datetime
    def answer(question):
        stamps = [time.time(), datetime.now(), datetime.now(UTC), date.today(), time.strftime("%c")]
        prompt = " ".join(map(str, [*stamps, uuid.uuid4(), uuid.uuid4(), secrets.token_hex()]))
        said = [{"role": "user", "content": prompt}]
        anthropic.Anthropic().messages.create(model="m", max_tokens=9, messages=said)
        deadline = time.time() + 0.01
        while time.time() < deadline:
            pass
        return prompt
"""


def test_dates_and_random_ids_repeat_for_a_task_so_that_nothing_is_paid_twice(agent):
    began = time.time()
    first, resumed = agent(), agent()
    answer = first.solve(edits={"agent.py": STAMPED}).answer
    assert began < float(answer.split()[0]) < time.time()
    assert len(set(answer.split()[-3:])) == 3
    assert first.solve(edits={"agent.py": STAMPED + "\n    # Another."}).answer == answer
    assert resumed.solve(edits={"agent.py": STAMPED}).answer == answer
    assert len(first.server.requests) == 1
    assert first.solve("Another task", {"agent.py": STAMPED}).answer.split()[-1] not in answer


def test_a_solve_sees_no_example_of_its_own_task_or_group(agent):
    rows = [("a", None, "Hi."), ("b", "greetings", "Hello."), ("c", "orders", "Where is it?")]
    lines = [json.dumps({"task_id": i, "group": g, "prompt": p, "answer": i}) for i, g, p in rows]
    edits = {
        "examples.jsonl": "\n".join(lines),
        "agent.py": "answer = lambda _: open('examples.jsonl').read()",
    }
    assert agent().solve(Task("z", "Hi.", group="greetings"), edits).answer == lines[2] + "\n"


def test_data_files_are_each_solve_s_own_and_secrets_are_stand_ins(agent, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "real")
    code = """
        import os
        from pathlib import Path
        def answer(question):
            file = Path(__file__).parent / "data" / "orders.bin"
            size = len(file.read_bytes())
            file.write_bytes(b"")
            return [size, os.environ["CRM_TOKEN"], os.environ["REGION"]]
    """
    files = {"src/shop/agent.py": code, "src/shop/data/orders.bin": b"\0\xff\0"}
    solver = agent(files=files, agent={"entry": "shop.agent:answer", "variables": {"REGION": "eu"}})
    assert [solver.solve().answer for _ in range(2)] == ['[3, "stand-in", "eu"]'] * 2


def test_what_a_proposer_imports_is_not_loaded_outside_the_sandbox(agent):
    code = """
        import sys
        warm = [name in sys.modules for name in ("openai", "jinja2")]
        import jinja2
        answer = lambda _: warm
    """
    assert agent().solve(edits={"agent.py": code}).answer == "[true, false]"


def test_a_secret_cannot_be_a_variable(agent):
    with pytest.raises(ValueError, match="CRM_TOKEN"):
        agent(agent={"variables": {"CRM_TOKEN": "real"}})
