"""Reading an experiment file, with presets, a domain's defaults and `--set` overrides."""

import difflib
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from tthe.domains import domain_class
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.util.text_files import read_text

M = TypeVar("M", bound=BaseModel)
TomlTable = dict[str, Any]
Overrides = Sequence[str] | Mapping[str, Any]
"""`["search.rounds=2"]`, or `{"search.rounds": 2}`."""

DEFAULT_MODEL = "claude-haiku-5-5"
ROLES = ("teacher", "proposer", "judge", "grader")

PRESETS: dict[str, TomlTable] = {
    "paper": {
        "search": {"branches": 3, "memory": False, "gates": "validity"},
        "judge": {"kind": "agentic", "pool": "final", "recheck": 0},
    },
}


def load_experiment(path: str | os.PathLike[str], overrides: Overrides = ()) -> Experiment:
    path = Path(path).expanduser()
    if path.is_dir():
        path = path / "experiment.toml"
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from None
    table = {"name": path.stem, **overridden(table, overrides)}
    if not isinstance(overrides, Mapping):
        table["source"] = {"file": path.resolve(), "overrides": list(overrides)}
    return build_experiment(table, path.resolve().parent, str(path))


def overridden(table: TomlTable, overrides: Overrides) -> TomlTable:
    changes = (
        [nested(key, _plain(key, value)) for key, value in overrides.items()]
        if isinstance(overrides, Mapping)
        else map(parse_override, overrides)
    )
    for change in changes:
        table = merged(_with_role_tables(table, change), _with_role_tables(change, table))
    return table


def _plain(key: str, value: Any) -> Any:
    return _typed(key, os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def _with_role_tables(table: TomlTable, other: TomlTable) -> TomlTable:
    """A role's bare name is its table's `name`, so that neither form wipes out the other."""
    own, others = table.get("model"), other.get("model")
    if not (isinstance(own, dict) and isinstance(others, dict)):
        return table
    bare = [r for r in ROLES if isinstance(own.get(r), str) and isinstance(others.get(r), dict)]
    return merged(table, {"model": {role: {"name": own[role]} for role in bare}})


def build_experiment(table: TomlTable, folder: Path, source: str = "the experiment") -> Experiment:
    """Validate `table`, whose keys win over the preset's, which win over the domain's defaults."""
    table = {"folder": folder, **({"domain": "text"} if "agent" in table else {}), **table}
    plain = validated(Experiment, table, folder, source)
    domain = domain_class(plain.domain, plain.folder)
    options = validated(domain.Options, plain.options, folder, source, prefix="options.")
    layered = merged(merged(domain.defaults, PRESETS.get(plain.preset, {})), table)
    layered["options"] = options.model_dump(mode="json")
    return validated(Experiment, layered, folder, source)


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> TomlTable:
    result = dict(base)
    for key, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if nested else value
    return result


def validated(model: type[M], table: TomlTable, folder: Path, source: str, prefix: str = "") -> M:
    try:
        return model.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        known = {prefix + key for key, _ in _keys(model)}
        lines = [_explained(item, prefix, known) for item in error.errors()]
        raise BadInput(f"{source}: " + "; ".join(lines)) from None


def _explained(item: Mapping[str, Any], prefix: str, known: set[str]) -> str:
    key = prefix + ".".join(map(str, item["loc"]))
    if item["type"] == "extra_forbidden":
        return f"unknown key `{key}`{_nearest(key, known)}"
    if item["type"] == "missing":
        first = {"tasks": "tasks.path", "model": "model.name"}
        return f"`{first.get(key, key)}` is required"
    if key == "name":
        return "`name` (by default the file's stem) takes up to 100 letters, digits, `_`, `-`, `.`"
    return f"`{key}`: {item['msg'].removeprefix('Value error, ')}"


def _nearest(key: str, known: set[str]) -> str:
    # A key under the wrong heading is as likely as a misspelt one.
    moved = sorted(k for k in known if k.rpartition(".")[2] == key.rpartition(".")[2])
    close = moved or difflib.get_close_matches(key, sorted(known), n=1, cutoff=0)
    return f" (did you mean `{close[0]}`?)" if close else ""


def _keys(model: type[BaseModel]) -> Iterator[tuple[str, Any]]:
    """Each dotted key of `model`, with its type."""
    for name, field in model.model_fields.items():
        yield name, field.annotation
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from ((f"{name}.{key}", inner) for key, inner in _keys(kind))


def parse_override(assignment: str) -> TomlTable:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise BadInput(f"--set {assignment}: write it as section.key=value")
    return nested(key.strip(), _typed(key.strip(), text))


def nested(key: str, value: Any) -> TomlTable:
    """`a.b` and a value as `{"a": {"b": value}}`."""
    first, dot, rest = key.partition(".")
    return {first: nested(rest, value) if dot else value}


def _typed(key: str, text: str) -> Any:
    """pydantic turns text into a number or a flag, so only lists and free tables need parsing."""
    kind = dict(_keys(Experiment)).get(key)
    is_list = list in map(get_origin, (kind, *get_args(kind)))
    if is_list and not text.startswith("["):
        return [part.strip() for part in text.split(",") if part.strip()]
    if text.startswith(("[", "{")) or ".extra_body." in key:
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return text
    return text
