"""Relays between the host and the guests, holds them to their quotas, and clears up after them.

It lives as long as its stream from the host, which closes however the host dies.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
import selectors
import signal
import socket
import sys
import time
from pathlib import Path
from typing import Any

from tthe.sandboxes.inside.confinement import PR_SET_DUMPABLE, prctl
from tthe.sandboxes.inside.frames import (
    DATA,
    ENDED,
    FAILED,
    OUTPUT,
    READY,
    START,
    STOP,
    frame,
    take_frames,
)
from tthe.sandboxes.inside.guest import EXIT_FORBIDDEN, EXIT_OUT_OF_MEMORY
from tthe.sandboxes.inside.parent import run_parent
from tthe.sandboxes.inside.usage import (
    cpu_nanoseconds,
    disk_excess,
    make_scratch,
    memory_excess,
    remove_tree,
    unlocked,
)

_WATCH_SECONDS = 0.1
_CHUNK = 2**18
_PR_SET_CHILD_SUBREAPER = 36
_READ, _WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE


def _tell_host(kind: int, number: int, body: bytes = b"") -> None:
    unsent = memoryview(frame(kind, number, body))
    while unsent:
        unsent = unsent[os.write(1, unsent) :]


def _read(source: int) -> bytes | None:
    """None when nothing is there yet, and empty at the end."""
    try:
        return os.read(source, _CHUNK)
    except BlockingIOError:
        return None
    except ConnectionResetError:
        return b""


def _ending(code: int, cpu_seconds: float, quota: dict[str, Any]) -> tuple[str, str]:
    allowed = quota["cpu_seconds"]
    if allowed is not None and code < 0 and (code == -signal.SIGPROF or cpu_seconds >= allowed):
        return "timeout", f"used more than {allowed:g} s of CPU"
    named = {
        EXIT_OUT_OF_MEMORY: ("out_of_memory", f"used more than {quota['memory_mb']} MB"),
        EXIT_FORBIDDEN: ("forbidden", "tried something that the sandbox denies"),
        -signal.SIGSYS: ("forbidden", "made a system call of another architecture"),
        -signal.SIGXFSZ: ("out_of_disk", f"wrote more than {quota['disk_mb']} MB"),
    }
    how = f"exit code {code}" if code >= 0 else f"signal {-code} ({signal.strsignal(-code)})"
    return named.get(code, ("exited", how))


class Ward:
    """One guest, as the warden sees it."""

    def __init__(self, warden: Warden, number: int, quota: dict[str, Any]) -> None:
        self._warden, self._number, self._quota = warden, number, quota
        self._scratch = warden.root / f"{number:010}"
        self._pid = self._printed = 0
        self._worked: int | None = -1
        self._unsent = bytearray()
        self._ending: tuple[str, str] | None = None
        make_scratch(self._scratch)
        self._channel, channel = (end.detach() for end in socket.socketpair())
        self._output, output = os.pipe()
        self._news, news = os.pipe()
        order = {"number": number, "quota": quota, "scratch": str(self._scratch)}
        warden.order(order, [channel, output, news])
        for source, reader in (
            (self._channel, self._relay),
            (self._output, self._relay_output),
            (self._news, self._hear),
        ):
            os.set_blocking(source, False)
            warden.selector.register(source, _READ, reader)

    def deliver(self, data: bytes) -> None:
        self._unsent += data
        try:
            del self._unsent[: os.write(self._channel, self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._unsent.clear()
        if self._channel in self._warden.selector.get_map():
            events = _READ | _WRITE if self._unsent else _READ
            self._warden.selector.modify(self._channel, events, self._relay)

    def end(self, status: str, detail: str | None) -> None:
        """Does nothing without a `detail`, which is the reason."""
        if detail and not self._ending:
            self._ending = status, detail
            self._warden.order({"number": self._number}, [])

    def watch(self) -> None:
        """Most guests wait for the model, and one that has not run cannot have grown."""
        if self._pid and (worked := cpu_nanoseconds(self._pid)) != self._worked:
            self._worked = worked
            inherited, allowed = self._warden.resident_kb, self._quota["memory_mb"]
            self.end("out_of_memory", memory_excess(self._pid, inherited, allowed))
            self._watch_disk()

    def _watch_disk(self) -> None:
        self.end("out_of_disk", disk_excess(self._pid, self._scratch, self._quota["disk_mb"]))

    def _take(self, source: int) -> bytes | None:
        data = _read(source)
        if data == b"":
            self._warden.forget(source)
        return data

    def _relay(self) -> bool:
        if self._unsent:
            self.deliver(b"")
        data = self._take(self._channel)
        if data:
            # What the guest did before it spoke counts first, however quick it was.
            self._relay_output()
            self._watch_disk()
            if not self._ending:
                _tell_host(DATA, self._number, data)
        return bool(data)

    def _relay_output(self) -> None:
        data, limit = self._take(self._output), self._quota["output_bytes"]
        if data and self._printed <= limit:
            _tell_host(OUTPUT, self._number, data[: limit - self._printed])
            self._printed += len(data)
            if self._printed > limit:
                self.end("output_limit", f"printed more than {limit} bytes")

    def _hear(self) -> None:
        for news in map(json.loads, (self._take(self._news) or b"").splitlines()):
            if "pid" in news:
                self._pid = news["pid"]
                _tell_host(READY, self._number)
            elif "failure" in news:
                _tell_host(FAILED, self._number, json.dumps(news).encode())
            else:
                self._bury(_ending(news["code"], news["cpu_seconds"], self._quota))

    def _bury(self, ending: tuple[str, str]) -> None:
        while self._relay():
            pass
        self._relay_output()
        self._watch_disk()
        for source in (self._channel, self._output, self._news):
            self._warden.forget(source)
            os.close(source)
        with unlocked(self._warden.root):
            remove_tree(self._scratch)
        del self._warden.wards[self._number]
        _tell_host(ENDED, self._number, json.dumps(self._ending or ending).encode())


class Warden:
    def __init__(self, root: Path, parent: socket.socket) -> None:
        self.root, self._parent = root, parent
        self.resident_kb = 0
        self.wards: dict[int, Ward] = {}
        self._from_host = bytearray()
        self.selector = selectors.DefaultSelector()
        self.selector.register(0, _READ, self._hear_host)
        self.selector.register(parent, _READ, self._hear_parent)

    def serve(self) -> None:
        watched = time.monotonic()
        while True:
            for key, _ in self.selector.select(_WATCH_SECONDS if self.wards else None):
                # An earlier event of this round may have closed it.
                if self.selector.get_map().get(key.fd) is key:
                    key.data()
            if time.monotonic() - watched >= _WATCH_SECONDS:
                for ward in self.wards.values():
                    ward.watch()
                watched = time.monotonic()

    def order(self, order: dict[str, Any], pipes: list[int]) -> None:
        """With pipes, the parent forks the guest. Without, it kills it."""
        socket.send_fds(self._parent, [json.dumps(order).encode()], pipes)
        for pipe in pipes:
            os.close(pipe)

    def forget(self, source: int) -> None:
        with contextlib.suppress(KeyError):
            self.selector.unregister(source)

    def _hear_host(self) -> None:
        self._from_host += _read(0) or sys.exit()
        for kind, number, body in take_frames(self._from_host):
            if kind == START:
                self.wards[number] = Ward(self, number, json.loads(body))
            elif kind == DATA and number in self.wards:
                self.wards[number].deliver(body)
            elif kind == STOP and number in self.wards:
                self.wards[number].end("exited", "stopped by the host")

    def _hear_parent(self) -> None:
        message = _read(self._parent.fileno())
        if not message:
            raise ChildProcessError("the warm parent died")
        self.resident_kb = json.loads(message).get("resident_kb", 0)
        _tell_host(READY if self.resident_kb else FAILED, 0, message)


def _fork_parent(plan: dict[str, Any]) -> tuple[int, socket.socket]:
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    pid = os.fork()
    if pid == 0:
        try:
            ours.close()
            run_parent(plan, theirs)
        finally:
            os._exit(1)
    theirs.close()
    return pid, ours


def main(plan: dict[str, Any]) -> None:
    # Guests run as the same user, and this keeps them out of our entries in /proc.
    prctl(PR_SET_DUMPABLE, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**16), most_files))
    root, pid = Path(plan["root"]), 0
    try:
        root.mkdir(0o700, exist_ok=True)
        pid, parent = _fork_parent(plan)
        Warden(root, parent).serve()
    except OSError as error:
        _tell_host(FAILED, 0, json.dumps({"failure": str(error)}).encode())
    finally:
        if pid:
            os.kill(pid, signal.SIGKILL)
        # The guests die with their parent, and pass to us. They must be gone before their files.
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        root.chmod(0o700)
        remove_tree(root)
