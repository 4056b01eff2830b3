"""Runs a user's own agent on one task."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
import importlib
import inspect
import json
import mimetypes
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from tthe.harness.inside.bytecode import compile_ahead, offer_compiled
from tthe.harness.inside.folder import failed, failure, unpack
from tthe.harness.inside.line import Line
from tthe.harness.inside.outside import Outside
from tthe.harness.inside.rehearsal import rehearse
from tthe.harness.inside.steady import hold_still

MESSAGES_NAMES = ("messages", "history", "conversation")

outside = Outside()


def warm_up(plan: dict[str, Any]) -> None:
    """In the warm parent, which runs only installed packages. A guest reports what fails here."""
    outside.install()
    mimetypes.init([])  # Its usual files lie outside the sandbox.
    for name, members in plan["imports"]:
        with contextlib.suppress(Exception):
            module = __import__(name, fromlist=members)
            for member in members:
                getattr(module, member, None)
    rehearse(outside, plan["responses"])
    compile_ahead(plan["sources"])


def main(channel: Any) -> None:
    order = channel.receive()
    folder = unpack(order["files"])
    offer_compiled(folder)
    if Path("src").is_dir():
        sys.path.insert(1, f"{folder}src")
    for name, original in order["data"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, name)
    outside.connect(Line(channel), order["servers"], folder)
    if order["moment"] is not None:
        hold_still(order["moment"], order["seed"], folder)
    ending = _run(order, folder)
    if outside.attempts and ending.get("status") != "out_of_memory":
        ending = failed("needs_outside", min(outside.attempts)) | {
            "answer": ending.get("answer", "")
        }
    channel.send(ending)


def _run(order: dict[str, Any], folder: str) -> dict[str, Any]:
    name, _, path = order["entry"].partition(":")
    try:
        module = importlib.import_module(name)
    except BaseException as error:
        return _failure("load_failed", error, folder)
    try:
        entry: Any = functools.reduce(getattr, path.split("."), module)
        signature = inspect.signature(entry)
        signature.bind(None)
    except (AttributeError, TypeError, ValueError) as error:
        return failed("bad_contract", f"`{order['entry']}` must take one argument: {error}.")
    takes = _takes(signature) if order["takes"] == "auto" else order["takes"]
    try:
        value = entry(order[takes])
        if inspect.isawaitable(value) or inspect.isasyncgen(value):
            value = asyncio.run(_awaited(value))
        value = "".join(map(str, value)) if inspect.isgenerator(value) else value
    except BaseException as error:
        return _failure("crashed", error, folder)
    return _answer(value, order["entry"])


def _takes(signature: inspect.Signature) -> str:
    first = next(iter(signature.parameters.values()))
    is_list = re.search(r"\b(list|List|Sequence|Iterable)\b", str(first.annotation))
    return "messages" if is_list or first.name in MESSAGES_NAMES else "prompt"


async def _awaited(value: Any) -> Any:
    return (
        "".join([str(piece) async for piece in value]) if inspect.isasyncgen(value) else await value
    )


def _answer(value: Any, entry: str) -> dict[str, Any]:
    try:
        if value is not None:
            plain = json.loads(json.dumps(value, default=_plain))
            text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
            return {"type": "done", "answer": text}
    except (TypeError, ValueError):
        pass
    wanted = "text, JSON or a pydantic model"
    return failed("bad_contract", f"`{entry}` returned {type(value).__name__}, not {wanted}.")


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if "pydantic_core" not in sys.modules:
        raise TypeError
    return sys.modules["pydantic_core"].to_jsonable_python(value)


def _failure(status: str, error: BaseException, folder: str) -> dict[str, Any]:
    ending = failure(status, error, folder)
    advice = ""
    if isinstance(error, ModuleNotFoundError):
        advice = "Only the agent's requirements are installed, and what git ignores is left out."
    elif isinstance(error, KeyError) and "environ[" in ending["detail"]:
        advice = "The agent's environment holds only `variables` under [agent]."
    elif isinstance(error, FileNotFoundError):
        advice = (
            "Dot-files, what git ignores and task lists are left out: see `exclude` under [agent]."
        )
    elif isinstance(error, PermissionError):
        advice = "What needs the network, a program or the host's files belongs under [tools.NAME]."
    return ending | {"detail": f"{ending['detail']}\n{advice}".strip()}
