"""What the four services hold."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, NaiveDatetime, WithJsonSchema, model_validator

from tthe.util.values import Json

Time = Annotated[
    NaiveDatetime,
    WithJsonSchema({"type": "string", "description": "Local time, as YYYY-MM-DDTHH:MM"}),
]
Folder = Literal["inbox", "archive", "sent", "drafts", "trash"]
Status = Literal["open", "pending", "closed"]
Priority = Literal["low", "normal", "high", "urgent"]
Service = Literal["mail", "calendar", "contacts", "tickets"]
SERVICES: tuple[Service, ...] = get_args(Service)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Item(Strict):
    id: str


class Mail(Item):
    folder: Folder = "inbox"
    sender: str
    to: list[str]
    cc: list[str] = []
    date: Time
    subject: str
    body: str
    reply_to: str | None = None


class Event(Item):
    title: str
    start: Time
    end: Time
    attendees: list[str] = []
    location: str = ""


class Contact(Item):
    name: str
    email: str
    company: str = ""
    role: str = ""
    phone: str = ""
    notes: str = ""


class Ticket(Item):
    title: str
    description: str = ""
    status: Status = "open"
    priority: Priority = "normal"
    requester: str = ""
    assignee: str = ""
    opened: Time
    comments: list[str] = []


KINDS: dict[Service, type[Item]] = {
    "mail": Mail,
    "calendar": Event,
    "contacts": Contact,
    "tickets": Ticket,
}


class State(Strict):
    now: Time
    user: str
    """The address of the person for whom the agent works."""
    mail: list[Mail] = []
    calendar: list[Event] = []
    contacts: list[Contact] = []
    tickets: list[Ticket] = []

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        for service in SERVICES:
            for name, count in Counter(item.id for item in getattr(self, service)).items():
                if count > 1:
                    raise ValueError(f"{service} has the id {name} {count} times")
        return self

    def items(self, service: Service) -> dict[str, Json]:
        return {item.id: item.model_dump(mode="json") for item in getattr(self, service)}


@dataclass(frozen=True)
class Change:
    service: Service
    kind: Literal["added", "edited", "removed"]
    item: Json
    """As it is at the end or, if removed, as it was at the start."""
    fields: tuple[str, ...] = ()
    """Which of its fields were edited."""


def changes(before: State, after: State) -> Iterator[Change]:
    for service in SERVICES:
        old, new = before.items(service), after.items(service)
        for name, item in new.items():
            if name not in old:
                yield Change(service, "added", item)
            elif edited := tuple(key for key in item if item[key] != old[name][key]):
                yield Change(service, "edited", item, edited)
        yield from (Change(service, "removed", old[name]) for name in old if name not in new)
