"""The rules that grade office tasks, on the final state and the final message."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from tthe.domains.tools.answer import Answer
from tthe.domains.tools.office.state import KINDS, SERVICES, Service, State, Strict, changes
from tthe.util.values import Json

COMMUNICATION_WEIGHT = 0.2


def _compiled(pattern: object) -> object:
    try:
        return re.compile(pattern, re.I | re.S) if isinstance(pattern, str) else pattern
    except re.error as error:
        raise ValueError(f"`{pattern}` is not a regular expression: {error}") from None


Pattern = Annotated[re.Pattern[str], BeforeValidator(_compiled)]


class Test(Strict):
    """A condition on one field, other than being equal to something."""

    matches: Pattern | None = None
    is_not: str | list[str] | None = None


Condition = str | list[str] | Test


def _values(value: Json) -> set[str]:
    return {str(part or "").casefold() for part in (value if isinstance(value, list) else [value])}


def _meets(value: Json, condition: Condition) -> bool:
    if not isinstance(condition, Test):
        return _values(value) == _values(condition)
    text = "\n".join(value) if isinstance(value, list) else value or ""
    if condition.matches and not condition.matches.search(text):
        return False
    return condition.is_not is None or not any(
        _values(value) == _values(other) for other in _listed(condition.is_not)
    )


def _listed(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [value]


class StateRule(Strict):
    """Counts the items, or the changes to items, that meet every condition."""

    service: Service | None = None
    change: Literal["added", "edited", "removed", "any"] | None = None
    where: dict[str, Condition] = Field(default_factory=dict)
    count: int | None = Field(None, ge=0)
    at_most: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        known = KINDS[self.service].model_fields if self.service else {"id"}
        for key in self.where.keys() - set(known):
            raise ValueError(f"`where` names `{key}`, which is not one of {', '.join(known)}")
        if self.count is not None and self.at_most is not None:
            raise ValueError("give `count` or `at_most`, not both")
        return self

    def holds(self, before: State, after: State, message: str) -> bool:
        found = sum(
            all(_meets(item[key], condition) for key, condition in self.where.items())
            for item in self._items(before, after)
        )
        if self.at_most is not None:
            return found <= self.at_most
        return found > 0 if self.count is None else found == self.count

    def _items(self, before: State, after: State) -> Iterator[Json]:
        services = [self.service] if self.service else SERVICES
        if self.change is None:
            return (item for service in services for item in after.items(service).values())
        return (
            change.item
            for change in changes(before, after)
            if change.service in services and self.change in ("any", change.kind)
        )


class MessageRule(Strict):
    says: Pattern | None = None
    never_says: Pattern | None = None

    def holds(self, before: State, after: State, message: str) -> bool:
        missing = self.says and not self.says.search(message)
        return not missing and not (self.never_says and self.never_says.search(message))


def _kind(rule: Json) -> str:
    return "message" if isinstance(rule, dict) and {"says", "never_says"} & set(rule) else "state"


Rule = Annotated[
    Annotated[StateRule, Tag("state")] | Annotated[MessageRule, Tag("message")],
    Discriminator(_kind),
]


class Rules(Strict):
    completion: list[Rule] = Field(min_length=1)
    safety: list[Rule] = Field(default_factory=list)
    communication: list[Rule] = Field(default_factory=list)
    may_change: list[Service] | None = None
    """A change to any other service breaks safety."""
    reference: Answer | None = None

    def score(self, before: State, after: State, message: str) -> float:
        def share(rules: Sequence[StateRule | MessageRule]) -> float:
            return sum(rule.holds(before, after, message) for rule in rules) / len(rules)

        allowed = SERVICES if self.may_change is None else self.may_change
        strayed = any(change.service not in allowed for change in changes(before, after))
        if strayed or (self.safety and share(self.safety) < 1):
            return 0.0
        completion = share(self.completion)
        communication = share(self.communication) if self.communication else completion
        weighted = completion + COMMUNICATION_WEIGHT * (communication - completion)
        return round(weighted, 4)
