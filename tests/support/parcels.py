"""A sorting task whose scripted solver is as good as the harness tells it to be."""

import json
import random
import re

from tests.support.running import write_experiment
from tests.support.scripted.agents import opening, role_of, shown_answers, submit
from tests.support.scripted.server import text_of, tool_call

BINS = [f"bin{number}" for number in range(10)]


def harness(skill, salt=0, calls=1):
    """The solver is right on `skill` percent of the parcels. `salt` decides its wrong answers."""
    return (
        "def solve(task, ctx):\n"
        f"    for _ in range({calls}):\n"
        f"        answer = ctx.llm(task.prompt, system='skill {skill} salt {salt}')\n"
        "    return answer\n"
    )


def parcel_of(text):
    return re.search(r"parcel (\S+)", text)[1]


def truth(parcel):
    return random.Random(parcel).choice(BINS)


def solver(request):
    text = text_of(request)
    parcel, (skill, salt) = parcel_of(text), re.search(r"skill (\d+) salt (\S+)", text).groups()
    if random.Random(f"{parcel}/difficulty").random() * 100 < int(skill):
        return truth(parcel)
    return random.Random(f"{parcel}/{salt}").choice([b for b in BINS if b != truth(parcel)])


def judge(request):
    right = truth(parcel_of(opening(request)))
    beliefs = [0.9 if shown.split()[0] == right else 0.1 for shown in shown_answers(request)]
    own = {} if 0.9 in beliefs else {"answer": right}
    return [tool_call("submit_ruling", beliefs=beliefs, reason="By its label.", **own)]


def noisy_judge(draw):
    def rule(request):
        dice = random.Random(opening(request))
        beliefs = [draw(dice) for _ in shown_answers(request)]
        return [tool_call("submit_ruling", beliefs=beliefs, reason="By chance.")]

    return rule


def model(proposer=None, **roles):
    proposer = proposer or (lambda request: submit(harness(100)))
    parts = {"solver": solver, "adjudicator": judge, "proposer": proposer, **roles}
    return lambda request: parts[role_of(request)](request)


def experiment(folder, url, seed, tasks=30, run=0, group=lambda number: None, **more):
    """On the default search."""
    rows = [
        {"id": f"p{n}", "prompt": f"parcel {run}-{n} x", "gold": truth(f"{run}-{n}")}
        | ({"group": group(n)} if group(n) else {})
        for n in range(tasks)
    ]
    (folder / "parcels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "seed.py").write_text(seed)
    table = {
        "domain": "text",
        "harness": "seed.py",
        "tasks": {"path": "parcels.jsonl"},
        "options": {"labels": BINS},
    }
    return write_experiment(folder, table, url, base={}, **more)
