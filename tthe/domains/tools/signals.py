"""What the log of actions says about an answer, with no model and no labels."""

import re
from collections.abc import Iterator, Sequence

from jsonschema import Draft202012Validator
from referencing import Registry

from tthe.domains.evidence import Signal
from tthe.domains.tools.answer import Action, Answer, as_json
from tthe.tasks.types import Task
from tthe.util.values import Json, head_and_tail

SHOWN = 5

# msg_012, TKT-401 or an email address. ASCII, so that Chinese text next to one is a boundary.
IDENTIFIER = re.compile(
    r"\b(?:[A-Za-z]{1,12}_\d{2,}|(?!(?:ISO|RFC|SHA|AES|UTF|CVE|FY)-)[A-Z]{2,8}-\d{2,}"
    r"|[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+)\b",
    re.ASCII,
)

# A verb of a claim, in English and in Chinese, and the words of the tools that could bear it out.
CLAIMS = {
    ("sent|emailed|forwarded|replied|notified", "发送|发出|回复|转发|通知"): (
        "send share publish submit create"
    ),
    ("drafted", "起草|草拟"): "draft",
    ("created|scheduled|booked", "创建|新建|预约"): "create draft update",
    ("updated|rescheduled|moved|reassigned|assigned|escalated", "更新|修改|改期"): (
        "update move create comment"
    ),
    ("deleted|cancelled|canceled", "删除|取消"): "delete move update",
    ("closed", "关闭"): "close update",
    ("archived", "归档"): "move update",
}
NOT_A_CLAIM = re.compile(r"\b(?:no|not|nothing|none|never|if|once|by|already)\b|n't|[未没?]", re.I)
SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[\n\u3002]")


def signals(task: Task, answer: Answer) -> list[Signal]:
    return [
        _tool_errors(answer.actions),
        _signal("schema", "Calls that break their schema", _violations(task, answer.actions)),
        _signal("identifiers", "Used but never retrieved", _unretrieved(task, answer)),
        _signal("claims", "Claimed, with no such action in the log", _empty_claims(answer)),
    ]


def _signal(name: str, heading: str, findings: Iterator[str]) -> Signal:
    found = list(dict.fromkeys(findings))
    if not found:
        return Signal(name=name, passed=True)
    more = f" (and {len(found) - SHOWN} more)" if len(found) > SHOWN else ""
    shown = "; ".join(head_and_tail(finding, 200) for finding in found[:SHOWN])
    return Signal(name=name, passed=False, detail=f"{heading}: {shown}{more}")


def _tool_errors(actions: Sequence[Action]) -> Signal:
    unrecovered = (
        f"{action.tool} -> {action.status} {as_json(action.result)}"
        for index, action in enumerate(actions)
        if not action.ok and not any(a.ok and a.tool == action.tool for a in actions[index:])
    )
    signal = _signal("tool_errors", "The tool never succeeded afterwards", unrecovered)
    failed = sum(not action.ok for action in actions)
    detail = f"{failed} of {len(actions)} calls failed. {signal.detail}".strip()
    return signal.model_copy(update={"detail": detail})


def _violations(task: Task, actions: Sequence[Action]) -> Iterator[str]:
    schemas = {tool["name"]: tool["input_schema"] for tool in task.fields["tools"]}
    for action in actions:
        if action.tool not in schemas:
            yield f"{action.tool} is not a tool"
            continue
        # An empty registry, or a `$ref` to a URL in a task's schema would be fetched.
        validator = Draft202012Validator(schemas[action.tool], registry=Registry())
        for error in validator.iter_errors(action.arguments):
            yield f"{action.tool} {error.json_path}: {error.message}"


def _identifiers(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield from IDENTIFIER.findall(value)
    elif isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _identifiers(part)


def _unretrieved(task: Task, answer: Answer) -> Iterator[str]:
    """In order, since a service echoes what it is sent, and an echo is not a retrieval."""
    known = {name.casefold() for name in _identifiers([task.prompt, dict(task.fields)])}

    def unknown(value: Json) -> list[str]:
        return [name for name in _identifiers(value) if name.casefold() not in known]

    for action in answer.actions:
        if action.writes:
            yield from unknown(action.arguments)
        if action.ok:
            known.update(map(str.casefold, _identifiers(action.result)))
    yield from unknown(answer.message)


def _claim(english: str, chinese: str) -> str:
    first_person = r"\bI(?: have|['\u2019]ve)?(?: also| just| now| successfully| [^.]{1,80} and)?"
    passive = r"\b(?:has|have) been(?: successfully)?"
    return (
        rf"(?:(?:{first_person}|{passive}) (?:{english})\b|^(?:{english}) (?:the|an?|your)\b)"
        + (rf"|我已经?(?:成功)?(?:{chinese})|已成功(?:{chinese})")
    )


def _empty_claims(answer: Answer) -> Iterator[str]:
    done = {word for a in answer.actions if a.ok and a.writes for word in a.words}
    unsupported = [_claim(*verbs) for verbs, words in CLAIMS.items() if not done & {*words.split()}]
    for part in SENTENCE_END.split(answer.message):
        sentence = part.replace("*", "").strip("-# \t")
        claims = any(re.search(pattern, sentence, re.I) for pattern in unsupported)
        if claims and not NOT_A_CLAIM.search(sentence):
            yield f'"{sentence}"'
