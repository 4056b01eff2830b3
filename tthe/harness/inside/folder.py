"""A harness's files in its scratch folder, and its failures told without this machine's paths."""

from __future__ import annotations

import _multiprocessing  # type: ignore[import-not-found]
import os
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any


def unpack(files: dict[str, str]) -> str:
    """Returns the folder as a prefix of its files' paths."""
    folder = Path.cwd()
    for name, text in files.items():
        if "/" in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogatepass"))
    sys.path.insert(0, str(folder))
    _let_files_be_copied(folder)
    vars(_multiprocessing)["SemLock"] = _ThreadLock
    return f"{folder}/"


def _let_files_be_copied(folder: Path) -> None:
    """`shutil.copy` ends by setting a mode and times, which no guest may. Here they go unset."""

    def skipped_in_scratch(denied: Callable[..., Any]) -> Callable[..., Any]:
        def attempt(path: Any, *more: Any, **named: Any) -> Any:
            place = None if isinstance(path, int) else Path(os.fsdecode(path)).resolve()
            if place and place.is_relative_to(folder) and place.exists():
                return None
            return denied(path, *more, **named)

        return attempt

    vars(os).update(chmod=skipped_in_scratch(os.chmod), utime=skipped_in_scratch(os.utime))
    vars(os)["listxattr"] = lambda *_, **__: []


class _ThreadLock:
    """`multiprocessing.pool.ThreadPool` asks for a lock between processes. A guest is only one."""

    SEM_VALUE_MAX = 2**31 - 1
    handle, name = 0, None

    def __init__(self, is_semaphore: int, value: int, *_: Any) -> None:
        lock: Any = threading.Semaphore(value) if is_semaphore else threading.RLock()
        self.acquire, self.release = lock.acquire, lock.release

    def __enter__(self) -> Any:
        return self.acquire()

    def __exit__(self, *_: Any) -> None:
        self.release()


def failure(status: str, error: BaseException, folder: str) -> dict[str, Any]:
    """Only the harness's own frames: the others hold this machine's paths."""
    frames = traceback.extract_tb(error.__traceback__)
    # A task group's own message does not say what went wrong.
    while inner := getattr(error, "exceptions", None):
        if not isinstance(inner, tuple):
            break
        error = inner[0]
        frames += traceback.extract_tb(error.__traceback__)
    if isinstance(error, MemoryError):
        status = "out_of_memory"
    elif isinstance(error, SystemExit):
        status = "exited"
    own = [frame for frame in frames if frame.filename.startswith(folder)]
    lines = traceback.format_list(own[-8:]) + traceback.format_exception_only(type(error), error)
    return failed(status, "".join(lines).replace(folder, "").strip()[-4000:])


def failed(status: str, detail: str) -> dict[str, Any]:
    return {"type": "failed", "status": status, "detail": detail}
