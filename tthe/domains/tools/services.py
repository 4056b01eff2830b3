"""The running services of one solve, whichever suite they belong to."""

from collections.abc import Iterable
from typing import Protocol

from tthe.domains.tools.answer import Action
from tthe.util.values import Json


class Services(Protocol):
    def call(self, tool: str, arguments: dict[str, Json]) -> Action:
        """One call at a time. The same calls in the same order always get the same replies."""


def replay(services: Services, actions: Iterable[Action]) -> list[Action]:
    """Make the calls again. Their recorded results are not trusted, and not needed."""
    return [services.call(action.tool, action.arguments) for action in actions]
