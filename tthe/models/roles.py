"""Which endpoint serves each role: `[model]`, then `[model.teacher]`, then the role's own table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args
from urllib.parse import urlsplit

from tthe.errors import BadInput
from tthe.experiment.models import ModelSettings, RoleSettings
from tthe.models.endpoint import KEY_VARIABLES, OWN_URLS, Endpoint, address_of, url_of
from tthe.models.types import Role
from tthe.util.values import digest

ROLES: tuple[Role, ...] = get_args(Role)
EVOLVING: tuple[Role, ...] = ("solver", "proposer", "judge", "signal")
AGENTS = ("proposer", "judge")
TABLES: dict[Role, tuple[str, ...]] = {
    "solver": (),
    "signal": ("teacher",),
    "proposer": ("teacher", "proposer"),
    "judge": ("teacher", "judge"),
    "grader": ("teacher", "grader"),
}
OF_A_SERVER = (
    *("base_url", "api_key_env", "api", "region", "project", "headers", "extra_body"),
    *("concurrency", "max_tokens", "prices"),
)
LOOPBACK = ("localhost", "127.0.0.1", "::1")

TomlTable = dict[str, Any]


def endpoints_of(model: ModelSettings) -> dict[Role, Endpoint]:
    """Raises `BadInput` if a setting holds a key, or it is unclear whose a key is."""
    tables = {role: _table(model, role) for role in ROLES}
    endpoints = {role: _endpoint(table, list(tables.values())) for role, table in tables.items()}
    for endpoint in endpoints.values():
        endpoint.check()
    return endpoints


def endpoint_of(model: ModelSettings, role: Role) -> Endpoint:
    return endpoints_of(model)[role]


def by_model(endpoints: dict[Role, Endpoint], roles: Sequence[Role] = ROLES) -> list[list[Role]]:
    """Roles that get the same model at the same address, together."""
    groups: dict[str, list[Role]] = {}
    for role in roles:
        endpoint = endpoints[role]
        model = digest(endpoint.address, endpoint.name, endpoint.extra_body, endpoint.api_key_env)
        groups.setdefault(model, []).append(role)
    return list(groups.values())


def beside(model: ModelSettings, original: ModelSettings) -> ModelSettings:
    """A solver that stands in for `original`'s. The usual key stays with the address that had it.

    It has no other role, so its grader's table is free to say whose that key is.
    """
    usual = KEY_VARIABLES.get(model.provider)
    for owner in endpoints_of(original).values() if usual and not model.api_key_env else ():
        if (owner.provider, owner.api_key_env) == (model.provider, usual):
            table = {key: getattr(owner, key) for key in ("provider", "base_url", "api_key_env")}
            return model.model_copy(update={"grader": RoleSettings(**table)})
    return model


def _table(model: ModelSettings, role: Role) -> TomlTable:
    table = {key: getattr(model, key) for key in RoleSettings.model_fields}
    table |= {"table": "model", "limited_by": "model"}
    for name in TABLES[role]:
        given = getattr(model, name)
        if isinstance(given, str):
            given = RoleSettings(name=given or None)
        if given is not None:
            table = _overruled(table, given, f"model.{name}")
    longest = table.pop("agent_max_tokens")
    if role in AGENTS:
        table["max_tokens"] = longest
    if model.provider == "replay":
        table["provider"] = "replay"
    return table


def _overruled(above: TomlTable, role: RoleSettings, name: str) -> TomlTable:
    given = {key: value for key, value in role if value is not None}
    table = {**above, "table": name}
    if _address(above | given) != _address(above):
        table |= {key: ModelSettings.model_fields[key].default for key in OF_A_SERVER}
        table["limited_by"] = name
    if "concurrency" in given:
        table["limited_by"] = name
    if given.get("name", above["name"]) != above["name"]:
        table["prices"] = None
    if "max_tokens" in given:
        table["agent_max_tokens"] = given["max_tokens"]
    return table | given


def _address(table: TomlTable) -> str:
    return address_of(table["provider"], table["base_url"])


def _endpoint(table: TomlTable, tables: list[TomlTable]) -> Endpoint:
    """A provider's usual variable holds one key, so it serves one address."""
    usual = KEY_VARIABLES.get(table["provider"])
    alike = [other for other in tables if other["provider"] == table["provider"]]
    named = [other for other in tables if usual and other["api_key_env"] == usual]
    unnamed = [other for other in alike if not other["api_key_env"]]
    owner = named[0] if named else _owner(unnamed, usual) if usual and unnamed else alike[0]
    is_usual = _address(owner) == _address(table)
    variable = table["api_key_env"] or (usual if is_usual else None)
    return replace(Endpoint(**table), api_key_env=variable, is_usual=is_usual)


def _owner(tables: list[TomlTable], variable: str) -> TomlTable:
    first, provider = tables[0], tables[0]["provider"]
    own = address_of(provider, OWN_URLS.get(provider, "nowhere"))
    at_home = next((table for table in tables if _address(table) == own), first)
    host = urlsplit(url_of(provider, first["base_url"])).hostname if at_home is not first else None
    if host and host not in LOOPBACK:
        raise BadInput(
            f"${variable} could be the key of {first['table']} or of {at_home['table']}, which"
            " have different addresses. Give each its own api_key_env."
        )
    return at_home
