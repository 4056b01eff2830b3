"""Free text over documents, from a log, through every step. The model is scripted."""

import json

from tests.support.running import evolve, write_experiment
from tests.support.scripted.agents import parent_source, role_of, rule, submit
from tests.support.scripted.server import ScriptedServer, text_of
from tests.tasks.support import saved

HOURS = {"Oslo": "nine", "Lima": "ten"}
LOGGED = "We never open."


def chat(city):
    said = [f"I am in {city}.", "Welcome!", "When does the shop open?", LOGGED]
    roles = ["user", "assistant"] * 2
    return [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]


def respond(request):
    text, role = text_of(request), role_of(request)
    hour = next((hour for city, hour in HOURS.items() if f"I am in {city}" in text), "")
    if role == "proposer":
        return submit(parent_source(request).replace("[spec.instructions]", '["Mind the city."]'))
    if role == "adjudicator":
        return rule(request, lambda shown: hour in shown.splitlines()[0])
    if "Sort these answers" in text:
        return "[[1], [2]]"
    if "Grade one answer" in text:
        return f"Verdict: {'right' if f'It opens at {hour}' in text else 'wrong'}"
    return f"It opens at {hour if 'Mind the city' in text else 'noon'}."


def test_judges_and_proposers_see_earlier_turns_and_judges_what_was_retrieved(tmp_path):
    rows = [{"messages": chat(city), "expected": f"{hour} sharp"} for city, hour in HOURS.items()]
    saved(tmp_path, "log.json", json.dumps(rows))
    saved(tmp_path, "docs/hours.md", "The Oslo shop opens at nine, and the one in Lima at ten.")
    table = {"domain": "text", "tasks": {"path": "log.json"}, "options": {"documents": "docs"}}
    with ScriptedServer(respond) as server:
        scores = evolve(write_experiment(tmp_path, table, server.url)).scores

    def shown(role):
        return [text_of(request) for request in server.requests if role_of(request) == role]

    assert (scores["seed"], scores["transductive"]) == (0, 1)
    assert all("[user] I am in" in text for text in shown("proposer") + shown("adjudicator"))
    assert all("[hours.md] The Oslo shop" in text for text in shown("adjudicator"))
    assert any("Sort these answers" in text for text in shown("solver"))
    assert not any(LOGGED in text for text in map(text_of, server.requests))
    assert all("Grade one" in text for text in map(text_of, server.requests) if "sharp" in text)
