"""Answers that are JSON under a schema."""

import json
from pathlib import Path
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tthe.domains.evidence import FAILED, Outcome
from tthe.domains.text.content import content
from tthe.errors import BadInput
from tthe.util.text_files import read_text
from tthe.util.values import Json, digest, head_and_tail, well_formed


class Schema:
    def __init__(self, path: Path) -> None:
        try:
            self.value: Json = parsed(read_text(path))
            kind = validator_for(self.value, Draft202012Validator)
            kind.check_schema(self.value)
        except SchemaError as error:
            raise BadInput(f"{path} is no JSON Schema: {_located(error)}") from None
        except (ValueError, TypeError, RecursionError) as error:
            raise BadInput(f"{path} is no JSON Schema: {error}") from None
        if not (isinstance(self.value, dict) and self.value.keys() & kind.VALIDATORS.keys()):
            raise BadInput(f"{path} says nothing of an answer: give it a `type` at its top level.")
        resource = Resource.from_contents(self.value, default_specification=DRAFT202012)
        try:
            _look_up_references(resource, Registry().resolver_with_root(resource))
        except Unresolvable as missing:
            raise BadInput(f"{path} refers to {missing.ref}, which is not in it.") from None
        # With a registry of its own, the validator fetches no `$ref` from the network.
        self._validator = kind(self.value, registry=Registry())

    def outcome(self, answer: str) -> Outcome:
        try:
            value = parsed(answer)
            error = best_match(self._validator.iter_errors(value))
            key = digest(content(value))
        except RecursionError:
            return Outcome(key=FAILED, shown="It is nested too deeply.")
        except ValueError as problem:
            return Outcome(key=FAILED, shown=f"It is not JSON: {problem}")
        if error:
            return Outcome(key=FAILED, shown=f"It breaks the schema: {_located(error)}")
        return Outcome(key=key, shown="It is valid under the schema.")

    def field_scores(self, answer: str, gold: str) -> dict[str, float]:
        """1 or 0 for each top-level field, also where another field breaks the schema."""
        right = content(parsed(gold))
        if not isinstance(right, dict):
            return {}
        try:
            given = content(parsed(answer))
        except (ValueError, RecursionError):
            given = None
        named = self.value.get("properties", {})
        return {
            name: float(
                isinstance(given, dict) and digest(given.get(name)) == digest(right.get(name))
            )
            for name in {**named, **right}
        }


def _look_up_references(resource: Resource[Json], resolver: Any) -> None:
    """The validator follows a `$ref` only when an answer gets there, which is in mid-run."""
    if isinstance(resource.contents, dict) and "$ref" in resource.contents:
        resolver.lookup(resource.contents["$ref"])
    for inner in resource.subresources():
        _look_up_references(inner, resolver.in_subresource(inner))


def parsed(text: str) -> Json:
    return json.loads(text, parse_constant=_refuse)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")


def _located(error: Json) -> str:
    return well_formed(head_and_tail(f"at {error.json_path}, {error.message}", 300))
