"""Runs one job inside the sandbox: `setup`, then `code`, then a look at the named variables."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import math
import numbers
import os
import random
import sys
import traceback
import warnings
from typing import Any

FILE = "<code>"
SHOWN_CHARS = 1500
DIGITS = 7
CELLS = 1_000_000

# An experiment's own packages need not include them.
for _name in os.environ.pop("WARM_IMPORTS", "").split():
    with contextlib.suppress(ImportError):
        importlib.import_module(_name)


def main(channel: Any) -> None:
    job = channel.receive()
    warnings.simplefilter("ignore")  # They would repeat source lines, and hold no result.
    _seed()
    channel.send({**_carry_out(job), "token": job["token"]})


def _seed() -> None:
    """The sandbox has seeded `random` and `numpy.random`. Each library has its own as well."""
    if entropy := sys.modules.get("numpy.random.bit_generator"):
        vars(entropy)["randbits"] = random.Random(0).getrandbits  # For `default_rng()`.
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.random.set_seed(0)


def _carry_out(job: dict[str, Any]) -> dict[str, Any]:
    # As in DS-1000's tests, a snippet does not run as `__main__`.
    scope: dict[str, Any] = {"__name__": "__main__"} if job["script"] else {}
    stage = "code"
    try:
        code = compile(job["code"], FILE, "exec", dont_inherit=True)
        stage = "setup"
        if job["plot"]:
            _keep_figures()
        exec(compile(job["setup"], "<setup>", "exec", dont_inherit=True), scope)
        stage = "code"
        exec(code, scope)
        exec(compile(job["then"], "<then>", "exec", dont_inherit=True), scope)
        values = {name: _described(scope[name]) for name in job["names"] if name in scope}
        return {"values": {**values, **(_plot() if job["plot"] else {})}}
    except BaseException as error:
        if job["script"] and isinstance(error, SystemExit) and not error.code:
            return {}
        return {"error": _account(error, job["first_line"]), "stage": stage}


def _account(error: BaseException, first_line: int) -> str:
    """No source line is quoted, since its comment would reach a judge."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILE]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == FILE:
        lines, message = [error.lineno or first_line], error.msg
    place = f" (line {lines[-1] - first_line + 1})" if lines and lines[-1] >= first_line else ""
    return f"{type(error).__name__}: {message[:SHOWN_CHARS]}{place}"


def _described(value: Any) -> dict[str, Any]:
    """`key` is None for a value that cannot be compared, such as a function or a model."""
    key, kind = None, type(value).__name__
    with contextlib.suppress(Exception):
        key = hashlib.sha256(ascii(_content(value)).encode()).hexdigest()
    with contextlib.suppress(Exception):
        kind += f" of shape {tuple(value.shape)}"
        types = list(value.dtypes) if hasattr(value, "columns") else [value.dtype]
        kind += f" ({', '.join(map(str, types[:20]))})"
    try:
        text = _text(value)
    except Exception as error:
        text = f"(it cannot be shown: {type(error).__name__})"
    return {"key": key, "kind": kind, "text": text[: SHOWN_CHARS * 4]}


def _text(value: Any) -> str:
    if _is(value, "pandas", "DataFrame"):
        return str(value.to_string(max_rows=30, max_cols=20))
    return repr(value)


def _is(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _content(value: Any) -> Any:
    """Equal for values that a test would hardly tell apart: 1 and 1.0, a list and an array."""
    if value is None or isinstance(value, (str, bytes, bool)):
        return value
    if math.prod(getattr(value, "shape", ())) > CELLS:
        raise ValueError("it is too large to compare")
    if _is(value, "pandas", "DataFrame") or _is(value, "pandas", "Series"):
        axes = [(list(axis.names), _content(list(axis))) for axis in value.axes]
        return axes, _content(value.astype(object).to_numpy())
    if isinstance(value, dict):
        return "dict", sorted(ascii(_content(item)) for item in value.items())
    if isinstance(value, (set, frozenset)):
        return "set", sorted(ascii(_content(item)) for item in value)
    if isinstance(value, (list, tuple, range)):
        return [_content(item) for item in value]
    for method in ("tolist", "toarray", "numpy"):
        if hasattr(value, method):
            plain = getattr(value, method)()
            # A sparse matrix or a tensor is not interchangeable with an array.
            tag = type(value).__module__.partition(".")[0]
            return _content(plain) if tag in ("numpy", "pandas") else (tag, _content(plain))
    return _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer()):
        return f"number {int(value)}"
    if isinstance(value, float):
        return f"number {round(value, 12) + 0.0:.{DIGITS}g}"
    home = type(value).__module__
    if isinstance(value, numbers.Number) or home.startswith(("datetime", "pandas._libs")):
        return repr(value)
    raise TypeError("it cannot be compared")


def _keep_figures() -> None:
    """The plot is what counts, so calls that would discard it do nothing."""
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    for name in ("show", "close", "clf", "savefig"):
        vars(pyplot)[name] = lambda *_, **__: None


def _plot() -> dict[str, Any]:
    pyplot = sys.modules["matplotlib.pyplot"]
    if not pyplot.get_fignums():
        return {}
    figure = pyplot.gcf()
    figure.canvas.draw()
    key = hashlib.sha256(figure.canvas.buffer_rgba()).hexdigest()
    text = "\n".join(f"axes {n}: {_axes(axes)}" for n, axes in enumerate(figure.axes[:8], 1))
    size = " x ".join(f"{inches:g}" for inches in figure.get_size_inches())
    return {"plot": {"key": key, "kind": f"figure of {size} inches", "text": text}}


def _axes(axes: Any) -> str:
    legend = axes.get_legend()
    facts = {
        "title": axes.get_title(),
        "xlabel": axes.get_xlabel(),
        "ylabel": axes.get_ylabel(),
        "limits": [f"{limit:.4g}" for limit in (*axes.get_xlim(), *axes.get_ylim())],
        "xticks": [label.get_text() for label in axes.get_xticklabels()[:12]],
        "yticks": [label.get_text() for label in axes.get_yticklabels()[:12]],
        "legend": legend and [text.get_text() for text in legend.get_texts()],
        "lines": [(n.get_color(), n.get_linestyle(), n.get_marker()) for n in axes.lines[:6]],
        **{
            kind: len(getattr(axes, kind)) for kind in ("patches", "collections", "images", "texts")
        },
    }
    return "; ".join(f"{name} {fact}" for name, fact in facts.items() if fact)
