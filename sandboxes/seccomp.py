"""The guests' system call filter, as classic BPF.

It is assembled here rather than by libseccomp, which pip cannot install and which a macOS host
lacks when it prepares the filter for a container. The constants are Linux's on both machines.
"""

import struct
import tomllib
from functools import cache
from pathlib import Path

from tthe.sandboxes.inside.confinement import OWN_PID

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
SYSCALLS = tomllib.loads(Path(__file__).with_name("syscalls.toml").read_text())

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NUMBER, _MACHINE, _ARGUMENTS = 0, 4, 16
_NEWEST_KNOWN = 439

Code = list[bytes]


def _step(operation: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("<HBBI", operation, skip_if_so, skip_if_not, value)


_ALLOW = _step(_RETURN, 0x7FFF0000)
_KILL = _step(_RETURN, 0x80000000)
_DENY = _step(_RETURN, 0x00050000 | 1)  # EPERM
_MISSING = _step(_RETURN, 0x00050000 | 38)  # ENOSYS, on which libc tries the older call


def _when(argument: int, values: list[int], verdict: bytes, mask: int = 0xFFFFFFFF) -> Code:
    """Looks at the low 32 bits, which are all that the kernel reads of these arguments."""
    code = [_step(_LOAD, _ARGUMENTS + 8 * argument), _step(_AND, mask)]
    for value in values:
        code += [_step(_IF_EQUAL, value, skip_if_not=1), verdict]
    return code


def _only(argument: int, values: list[int], mask: int = 0xFFFFFFFF) -> Code:
    return [*_when(argument, values, _ALLOW, mask), _DENY]


def _opening(flags: int) -> Code:
    access_mode, truncate, nameless = 0o3, 0o1000, 0o20000000
    return [
        # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
        *_when(flags, [truncate, truncate | access_mode], _DENY, truncate | access_mode),
        # O_TMPFILE would use disk without a sign in the scratch folder.
        *_only(flags, [0], nameless),
    ]


def _mapping() -> Code:
    """Refuses the kinds of memory that RLIMIT_DATA does not count."""
    shared_anonymous, grows_down, huge_pages = 0x21, 0x100, 0x40000
    return [
        *_when(3, [shared_anonymous], _DENY, shared_anonymous),
        *_only(3, [0], grows_down | huge_pages),
    ]


_THREAD = 0x10000 | 0x400  # CLONE_THREAD, CLONE_FILES
_NAMESPACES = 0x7E020000

GUARDS = {
    "clone": _only(0, [_THREAD], _THREAD | _NAMESPACES),
    # Its flags lie behind a pointer, where a filter cannot see them.
    "clone3": [_MISSING],
    "open": _opening(1),
    "openat": _opening(2),
    "mmap": _mapping(),
    # Duplicates, flags and locks. Not F_SETOWN or leases, which send signals.
    "fcntl": _only(1, [0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030]),
    # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
    "ioctl": _only(1, [0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451]),
    # PR_SET_NAME, PR_GET_NAME
    "prctl": _only(0, [15, 16]),
    "prlimit64": _only(0, [0]),
    # Unix streams only: a datagram socket could send to any address.
    "socketpair": [*_when(1, [2, 3, 5], _DENY, 0xF), *_only(0, [1])],
    "kill": _only(0, [OWN_PID]),
    "tgkill": _only(0, [OWN_PID]),
}


@cache
def guest_filter(machine: str) -> bytes:
    code = [
        _step(_LOAD, _MACHINE),
        _step(_IF_EQUAL, MACHINES[machine], skip_if_so=1),
        _KILL,
        _step(_LOAD, _NUMBER),
        _step(_IF_ABOVE, _NEWEST_KNOWN, skip_if_not=1),
        _MISSING,
    ]
    for name, numbers in (SYSCALLS["guarded"] | SYSCALLS["free"]).items():
        if machine in numbers:
            body = GUARDS[name] if name in SYSCALLS["guarded"] else [_ALLOW]
            code += [_step(_IF_EQUAL, numbers[machine], skip_if_not=len(body)), *body]
    return b"".join([*code, _DENY])
