"""Whose replies an experiment shares.

A model's name says little: any server can answer to any name. So cached replies belong to an
origin, the address at which the experiment first reached the model. It keeps that origin when the
address moves.
"""

import json
from functools import partial

from tthe.models.endpoint import Endpoint, address_of
from tthe.models.types import Role
from tthe.store.files import Files
from tthe.store.tables import Revisions
from tthe.util.values import Json, digest

UNMARKED = ""
"""The origin of replies that were stored before replies had one."""


class Origins:
    def __init__(
        self,
        store: Files | None,
        kept_in: Files | None,
        experiment: str,
        endpoints: dict[Role, Endpoint],
    ) -> None:
        self._store, self._files = store, kept_in
        self._experiment, self._endpoints = experiment, endpoints
        self._found: dict[Role, str] = {}
        self._kept: set[Role] = set()

    def of(self, role: Role) -> str:
        if role not in self._found:
            kept = self._files.read(self._name(role)) if self._files else None
            origin = self._first(self._endpoints[role]) if kept is None else json.loads(kept)
            self._found[role] = origin
        return self._found[role]

    def keep(self, role: Role) -> None:
        """Once the model has answered, so that a mistyped address never becomes an origin."""
        if self._files and role not in self._kept:
            if self._files.read(self._name(role)) is None:
                self._files.write(self._name(role), json.dumps(self.of(role)).encode())
            self._kept.add(role)

    def _name(self, role: Role) -> str:
        endpoint = self._endpoints[role]
        use = digest(self._experiment, role, endpoint.provider, endpoint.name)
        return f"endpoints/origins/{use}.json"

    def _first(self, endpoint: Endpoint) -> str:
        if endpoint.provider == "replay" or self._store is None:
            return UNMARKED
        earlier = self._store.recall("endpoints", "unmarked", partial(_unmarked, self._store))
        if self._experiment in earlier:
            unmarked = endpoint.name in earlier[self._experiment]["models"]
        else:
            served_at = {e["address"] for e in earlier.values() if endpoint.name in e["models"]}
            unmarked = served_at == {endpoint.address}
        return UNMARKED if unmarked else digest(endpoint.address)[:12]


def _unmarked(store: Files) -> dict[str, Json]:
    """The experiments with settings that know no `teacher`, which came with origins."""
    found = {}
    for name in store.names("experiments"):
        revisions = Revisions(store, f"experiments/{name}/settings", ".json")
        tables = [json.loads(revisions.get(r))["experiment"]["model"] for r in revisions.names()]
        if tables := [table for table in tables if "teacher" not in table]:
            names = {t[key] for t in tables for key in ("name", "proposer", "judge", "grader")}
            address = address_of(tables[-1]["provider"], tables[-1]["base_url"])
            found[name] = {"address": address, "models": sorted(filter(None, names))}
    return found
