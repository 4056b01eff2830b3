"""Domains, found by name: a built-in one, an entry point, or `module:Class`."""

import pkgutil
import sys
from importlib.metadata import entry_points
from pathlib import Path

from tthe.domains.base import Domain, Toolbox
from tthe.domains.evidence import FAILED, Outcome, Signal
from tthe.errors import BadInput
from tthe.tasks.types import Task
from tthe.util.tools import ToolError

BUILT_IN = {
    "sql": "tthe.domains.sql.domain:SqlDomain",
    "text": "tthe.domains.text.domain:TextDomain",
    "datascience": "tthe.domains.datascience.domain:DataScienceDomain",
    "programming": "tthe.domains.programming.domain:ProgrammingDomain",
    "repository": "tthe.domains.repository.domain:RepositoryDomain",
    "tools": "tthe.domains.tools.domain:ToolsDomain",
}


def domain_class(name: str, folder: Path) -> type[Domain]:
    """A user's module is looked for among installed packages, then in `folder`."""
    target = BUILT_IN.get(name) or (name if ":" in name else _entry_point(name))
    if name == target and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        found = pkgutil.resolve_name(target)
    except Exception as error:
        raise BadInput(f"Cannot load domain `{name}`: {type(error).__name__}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Domain)):
        raise BadInput(f"Domain `{name}` is not a subclass of tthe.domains.Domain.")
    return found


def _entry_point(name: str) -> str:
    installed = {point.name: point.value for point in entry_points(group="tthe.domains")}
    if name not in installed:
        known = ", ".join([*BUILT_IN, *installed])
        raise BadInput(f"Unknown domain `{name}`. Use one of {known}, or `my_module:MyDomain`.")
    return installed[name]


__all__ = [
    "BUILT_IN",
    "FAILED",
    "Domain",
    "Outcome",
    "Signal",
    "Task",
    "ToolError",
    "Toolbox",
    "domain_class",
]
