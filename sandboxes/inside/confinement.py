"""Landlock, seccomp and resource limits: prepared in the warm parent, applied in each guest."""

from __future__ import annotations

import ctypes
import math
import os
import resource
import signal
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

OWN_PID = 0x7FFFFFF1
"""Stands in the system call filter for the pid of the guest that installs it."""

OPEN_FILES = 256

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _LIST, _REFER, _TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = 1 << 4 | 1 << 5 | 1 << 7 | 1 << 8
_READ = _READ_FILE | _LIST
_WRITE = _READ | _WRITE_FILE | _MAKE_AND_REMOVE | _REFER | _TRUNCATE
_RIGHTS_BY_VERSION = {1: (1 << 13) - 1, 2: (1 << 14) - 1, 3: (1 << 15) - 1}

_SYSTEM_DATA = (
    "/dev/urandom",
    "/etc/ld.so.cache",
    "/sys/devices/system/cpu",
    "/usr/lib/locale",
    "/usr/share/zoneinfo",
)

# Numerical and database libraries fail without these. A guest with no packages gets none of them.
_OWN_FACTS = ("/proc/self/cgroup", "/proc/self/cmdline", "/proc/self/maps")
_LIBRARY_FACTS = ("/proc/cpuinfo", "/proc/meminfo", *_OWN_FACTS)
_CGROUPS = "/sys/fs/cgroup"

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}({arguments[0]!r}): {os.strerror(number)}")
    return result


def prctl(option: int, value: int, more: int | bytes = 0) -> None:
    _call("prctl", option, value, more, 0, 0)


def landlock_version() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def process_status(pid: int) -> dict[str, int]:
    """The counts in /proc/PID/status. Sizes are in KiB."""
    rows = (line.split() for line in Path(f"/proc/{pid}/status").read_bytes().split(b"\n"))
    wanted = (b"Vm", b"Rss", b"Threads")
    return {row[0][:-1].decode(): int(row[1]) for row in rows if row and row[0].startswith(wanted)}


def _ruleset(rules: list[tuple[str, int]]) -> int:
    handled = _RIGHTS_BY_VERSION[min(landlock_version(), 3)]
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", handled), 8, 0)
    for path, rights in rules:
        if not Path(path).is_dir():
            rights &= _READ_FILE | _WRITE_FILE | _TRUNCATE
        target = os.open(path, os.O_PATH)
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & handled, target), 0)
        os.close(target)
    return ruleset


def _library_folders() -> set[Path]:
    """Where this interpreter's shared libraries came from, and where it may find more."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    loaded = {Path(line.split(None, 5)[5]).parent for line in lines if "/lib" in line}
    return {folder for folder in [*loaded, Path(sys.base_prefix, "lib")] if folder.is_dir()}


def _interpreter_rules() -> Iterator[tuple[str, int]]:
    """Entry by entry, since installed packages can lie inside any of these folders."""
    for folder in filter(Path.is_dir, map(Path, sys.path)):
        yield str(folder), _LIST
        for entry in folder.iterdir():
            if not (entry.name.endswith("-packages") or entry.is_symlink()):
                yield str(entry), _READ
    for folder in _library_folders():
        yield from ((str(file), _READ) for file in folder.glob("*.so*") if file.is_file())


class Confinement:
    """Made before the task environment joins `sys.path`."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._filter = bytes.fromhex(plan["filters"][os.uname().machine])
        self._landlock = plan["landlock"] == "required" or (
            plan["landlock"] == "if present" and landlock_version() > 0
        )
        if not self._landlock:
            return
        self._facts = _LIBRARY_FACTS if plan["packages"] else ()
        data = [*_SYSTEM_DATA, *([plan["packages"], _CGROUPS] if plan["packages"] else [])]
        data = [path for path in data if Path(path).exists()]
        given = [(path, _READ) for path in [*data, *plan["readable"]]] + [(os.devnull, _WRITE)]
        # A guest gets what both of two layers allow. The long one is built once, and the short
        # one, built for each guest, narrows the scratch folders and /proc down to its own share.
        interpreter = list(_interpreter_rules())
        self._long_layer = _ruleset(
            [*interpreter, *given, (plan["root"], _WRITE), ("/proc", _READ_FILE)]
        )
        folders = {
            str(Path(path).resolve().parent) for path, rights in interpreter if rights != _LIST
        }
        self._short_rules = [(folder, _READ) for folder in folders] + given

    def apply(self, scratch: str, quota: dict[str, Any]) -> list[int]:
        """Returns descriptors to keep open, in ascending order."""
        inherited_kb = process_status(os.getpid())["VmData"]
        prctl(PR_SET_NO_NEW_PRIVS, 1)
        pinned = self._restrict_files(scratch) if self._landlock else []
        _limit_resources(quota, inherited_kb * 1024)
        # Without capabilities, and unable to run a program, root is an ordinary user.
        _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
        code = self._filter.replace(struct.pack("I", OWN_PID), struct.pack("I", os.getpid()))
        buffer = ctypes.create_string_buffer(code)
        prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(code) // 8, ctypes.addressof(buffer)))
        return pinned

    def _restrict_files(self, scratch: str) -> list[int]:
        # A rule follows an inode, and /proc makes new ones for files that nobody holds open.
        pinned = [os.open(path, os.O_PATH) for path in self._facts]
        own = [(scratch, _WRITE), *((path, _READ_FILE) for path in self._facts)]
        for layer in (self._long_layer, _ruleset([*self._short_rules, *own])):
            _call("syscall", _RESTRICT_SELF, layer, 0)
        return pinned


def _lower(kind: int, limit: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        limit = min(limit, ceiling)
    resource.setrlimit(kind, (limit, limit))


def _limit_resources(quota: dict[str, Any], inherited: int) -> None:
    # Not RLIMIT_AS, which threads and large libraries exhaust with space that they never use.
    _lower(resource.RLIMIT_DATA, inherited + quota["memory_mb"] * 2**20)
    _lower(resource.RLIMIT_FSIZE, quota["disk_mb"] * 2**20)
    _lower(resource.RLIMIT_NOFILE, OPEN_FILES)
    _lower(resource.RLIMIT_CORE, 0)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if quota["cpu_seconds"] is not None:
        # The timer is exact, but a guest can turn it off.
        signal.setitimer(signal.ITIMER_PROF, quota["cpu_seconds"])
        _lower(resource.RLIMIT_CPU, math.ceil(quota["cpu_seconds"]) + 1)
