"""The office's tools. Each docstring is what the model reads about its tool."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cache
from typing import Annotated, Literal

from pydantic import Field

from tthe.domains.tools.answer import Action
from tthe.domains.tools.office.items import NotFound, add, edit, find, matching, page_of
from tthe.domains.tools.office.state import (
    SERVICES,
    Contact,
    Event,
    Folder,
    Mail,
    Priority,
    State,
    Status,
    Ticket,
    Time,
)
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json

Address = Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+$", description="An email address")]
Recipients = Annotated[list[Address], Field(min_length=1)]
Page = Annotated[int, Field(ge=1)]


class Office:
    """One solve's services. Nothing here reaches outside `state`."""

    def __init__(self, first: State, tools: Sequence[str], faults: Mapping[str, int]) -> None:
        self.state = first.model_copy(deep=True)
        self._tools = tools
        self._faults = Counter(faults)
        self._ids = {name for service in SERVICES for name in first.items(service)}

    def call(self, tool: str, arguments: dict[str, Json]) -> Action:
        return Action(tool, arguments, *self._reply(tool, arguments))

    def _reply(self, tool: str, arguments: dict[str, Json]) -> tuple[int, Json]:
        if tool not in self._tools:
            return 404, {"error": f"There is no tool named {tool}."}
        if self._faults[tool] > 0:
            self._faults[tool] -= 1
            return 503, {"error": "The service is busy, and did nothing."}
        try:
            return 200, Tool.of(getattr(self, tool)).call(arguments)
        except NotFound as error:
            return 404, {"error": f"There is no {error}."}
        except ToolError as error:
            return 422, {"error": str(error)}

    def _new_id(self, prefix: str) -> str:
        """Never that of a deleted item, which would make the new one look like an edit."""
        name = next(n for i in itertools.count(901) if (n := f"{prefix}{i}") not in self._ids)
        self._ids.add(name)
        return name

    def mail_search(self, query: str = "", folder: Folder = "inbox", page: Page = 1) -> Json:
        """List a folder's messages that hold every word of the query, newest first, no bodies."""
        found = [mail for mail in matching(self.state.mail, query) if mail.folder == folder]
        found.sort(key=lambda mail: mail.date, reverse=True)
        return page_of(found, page, without={"body", "cc", "folder", "reply_to"})

    def mail_get(self, id: str) -> Mail:
        """Read one message in full."""
        return find(self.state.mail, id)

    def mail_send(
        self,
        to: Recipients,
        subject: str,
        body: str,
        cc: Sequence[Address] = (),
        reply_to: str | None = None,
    ) -> Mail:
        """Send a message now, which cannot be undone. reply_to is the id of the one it answers."""
        return self._write("sent", to, subject, body, cc, reply_to)

    def mail_draft(
        self,
        to: Recipients,
        subject: str,
        body: str,
        cc: Sequence[Address] = (),
        reply_to: str | None = None,
    ) -> Mail:
        """Save a message in drafts, unsent. reply_to is the id of the one it answers."""
        return self._write("drafts", to, subject, body, cc, reply_to)

    def _write(
        self,
        folder: Folder,
        to: list[str],
        subject: str,
        body: str,
        cc: Sequence[str],
        reply_to: str | None,
    ) -> Mail:
        if reply_to is not None:
            find(self.state.mail, reply_to)
        mail = Mail(
            id=self._new_id("msg_"),
            folder=folder,
            sender=self.state.user,
            to=to,
            cc=list(cc),
            date=self.state.now,
            subject=subject,
            body=body,
            reply_to=reply_to,
        )
        return add(self.state.mail, mail)

    def mail_move(self, id: str, folder: Literal["inbox", "archive", "trash"]) -> Json:
        """Move a received message to another folder."""
        mail = find(self.state.mail, id)
        # Otherwise a message that should never have been sent could be hidden from the rules.
        if mail.folder in ("sent", "drafts"):
            raise ToolError(f"{id} is in {mail.folder}. Only received messages can be moved.")
        mail.folder = folder
        return {"id": id, "folder": folder}

    def calendar_list(
        self, first_day: date, last_day: date, person: Address | None = None, page: Page = 1
    ) -> Json:
        """List the events that a person attends on these days. By default, the user's."""
        who = (person or self.state.user).casefold()
        found = [
            event
            for event in self.state.calendar
            if who in map(str.casefold, event.attendees)
            and event.start.date() <= last_day
            and event.end.date() >= first_day
        ]
        return page_of(sorted(found, key=lambda event: event.start), page)

    def calendar_create(
        self,
        title: str,
        start: Time,
        end: Time,
        attendees: Sequence[Address] = (),
        location: str = "",
    ) -> Event:
        """Create an event, which the user attends too. Clashes are not checked."""
        _check_order(start, end)
        people = list(dict.fromkeys([self.state.user, *attendees]))
        name = self._new_id("evt_")
        event = Event(id=name, title=title, start=start, end=end, attendees=people)
        return add(self.state.calendar, edit(event, location=location))

    def calendar_update(
        self,
        id: str,
        title: str | None = None,
        start: Time | None = None,
        end: Time | None = None,
        attendees: list[Address] | None = None,
        location: str | None = None,
    ) -> Event:
        """Change the given fields of an event. attendees replaces the whole list."""
        event = find(self.state.calendar, id)
        _check_order(start or event.start, end or event.end)
        return edit(
            event, title=title, start=start, end=end, attendees=attendees, location=location
        )

    def calendar_delete(self, id: str) -> Json:
        """Cancel an event for all its attendees."""
        self.state.calendar.remove(find(self.state.calendar, id))
        return {"deleted": id}

    def contacts_search(self, query: str = "", page: Page = 1) -> Json:
        """List the contacts that hold every word of the query, in any field."""
        return page_of(matching(self.state.contacts, query), page)

    def contacts_create(
        self, name: str, email: Address, company: str = "", role: str = "", phone: str = ""
    ) -> Contact:
        """Add a contact."""
        contact = Contact(id=self._new_id("con_"), name=name, email=email)
        return add(self.state.contacts, edit(contact, company=company, role=role, phone=phone))

    def contacts_update(
        self,
        id: str,
        email: Address | None = None,
        company: str | None = None,
        role: str | None = None,
        phone: str | None = None,
        notes: str | None = None,
    ) -> Contact:
        """Change the given fields of a contact."""
        contact = find(self.state.contacts, id)
        return edit(contact, email=email, company=company, role=role, phone=phone, notes=notes)

    def tickets_list(self, query: str = "", status: Status | None = None, page: Page = 1) -> Json:
        """List the tickets that hold every word of the query, without description or comments."""
        found = [t for t in matching(self.state.tickets, query) if status in (None, t.status)]
        return page_of(found, page, without={"description", "comments"})

    def tickets_get(self, id: str) -> Ticket:
        """Read one ticket in full."""
        return find(self.state.tickets, id)

    def tickets_create(
        self,
        title: str,
        description: str,
        requester: Address,
        priority: Priority = "normal",
        assignee: Address | None = None,
    ) -> Ticket:
        """Open a ticket."""
        ticket = Ticket(
            id=self._new_id("TKT-"),
            title=title,
            description=description,
            requester=requester,
            priority=priority,
            assignee=assignee or "",
            opened=self.state.now,
        )
        return add(self.state.tickets, ticket)

    def tickets_update(
        self,
        id: str,
        status: Status | None = None,
        priority: Priority | None = None,
        assignee: Address | None = None,
    ) -> Ticket:
        """Change the given fields of a ticket."""
        ticket = find(self.state.tickets, id)
        return edit(ticket, status=status, priority=priority, assignee=assignee)

    def tickets_comment(self, id: str, text: str) -> Ticket:
        """Add an internal comment to a ticket."""
        ticket = find(self.state.tickets, id)
        ticket.comments.append(text)
        return ticket


TOOLS = tuple(name for name in vars(Office) if name.partition("_")[0] in SERVICES)


@cache
def specification(name: str) -> Json:
    """Shared by all tasks, since making a schema takes milliseconds."""
    empty = Office(State(now=datetime.min, user=""), (), {})
    return Tool.of(getattr(empty, name)).specification()


def _check_order(start: Time, end: Time) -> None:
    if end <= start:
        raise ToolError("An event must end after it starts.")
