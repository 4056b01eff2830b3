"""What no resource limit bounds: a guest's disk in total, its resident memory, its threads."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from tthe.sandboxes.inside.confinement import process_status

THREADS = 512
FILES = 4096


def _live_thread(pid: int) -> int:
    """/proc shows nothing under a pid whose first thread has exited while others run on."""
    threads = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]
    return threads[1] if len(threads) > 1 else pid


@contextlib.contextmanager
def unlocked(root: Path) -> Iterator[None]:
    """Guests cannot change modes, so even without Landlock none writes beside its folder."""
    root.chmod(0o700)
    try:
        yield
    finally:
        root.chmod(0o500)


def make_scratch(folder: Path) -> None:
    with unlocked(folder.parent):
        folder.mkdir(0o700)
    # Guests cannot set times, so this date lasts exactly as long as nothing was ever made here.
    os.utime(folder, (0, 0))


def remove_tree(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):
        # A guest can make folders that are unreadable, or nested too deeply for Python.
        import subprocess

        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], stdin=subprocess.DEVNULL, capture_output=True)


def _named_files(scratch: Path) -> Iterator[os.stat_result]:
    folders = [str(scratch)]
    while folders:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for entry in os.scandir(folders.pop()):
                with contextlib.suppress(FileNotFoundError):
                    yield entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def _deleted_bytes(pid: int, scratch: Path, largest: int) -> int:
    """A deleted file takes up disk while it is open or mapped."""
    sizes = {}
    # An exiting process's entries vanish, or pass to root.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        thread = Path(f"/proc/{_live_thread(pid)}")
        for line in (thread / "maps").read_bytes().splitlines():
            if line.endswith(b" (deleted)") and bytes(scratch) in line:
                sizes[int(line.split()[4])] = largest  # Only root can ask for its true size.
        for link in (thread / "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                file = link.stat()
                if file.st_nlink == 0 and stat.S_ISREG(file.st_mode):
                    sizes[file.st_ino] = file.st_size
        return sum(sizes.values())
    return 0


def cpu_nanoseconds(pid: int) -> int | None:
    """Of all its threads. Python lacks `clock_getcpuclockid`, which gives this id."""
    try:
        return time.clock_gettime_ns(~pid << 3 | 2)
    except OSError:
        return None


def disk_excess(pid: int, scratch: Path, disk_mb: int) -> str | None:
    if scratch.stat().st_mtime == 0:
        return None
    limit = disk_mb * 2**20
    used = _deleted_bytes(pid, scratch, limit)
    try:
        for count, file in enumerate(_named_files(scratch), start=1):
            used += file.st_size
            if count > FILES:
                return f"made more than {FILES} files"
    except OSError:
        return "made a folder that cannot be measured"
    return f"wrote more than {disk_mb} MB" if used > limit else None


def memory_excess(pid: int, inherited_kb: int, memory_mb: int) -> str | None:
    try:
        status = process_status(_live_thread(pid))
    except (FileNotFoundError, ProcessLookupError):
        return None
    if status["Threads"] > THREADS:
        return f"started more than {THREADS} threads"
    used_kb = status.get("RssAnon", 0) + status.get("VmPTE", 0) - inherited_kb
    return f"used more than {memory_mb} MB" if used_kb > memory_mb * 1024 else None
