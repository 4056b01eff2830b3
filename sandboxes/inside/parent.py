"""The warm parent: imports once, then forks, kills and reaps guests for the warden."""

from __future__ import annotations

import contextlib
import gc
import io
import json
import os
import select
import signal
import site
import socket
import sys
from pathlib import Path
from typing import Any

from tthe.sandboxes.inside.confinement import PR_SET_PDEATHSIG, Confinement, prctl, process_status
from tthe.sandboxes.inside.guest import CHANNEL, live, move_into, report
from tthe.sandboxes.inside.usage import remove_tree


class Parent:
    def __init__(self, plan: dict[str, Any], warden: socket.socket) -> None:
        self._warden = warden
        self._guests: dict[int, tuple[int, int]] = {}
        """By pid: the guest's number, and the pipe for news of it."""
        self._confinement = Confinement(plan)
        home = Path(plan["root"], "parent")
        home.mkdir()
        self._main = _load(plan, home)
        remove_tree(home)

    def serve(self) -> None:
        woken, wake = os.pipe2(os.O_NONBLOCK)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake)
        poll = select.poll()
        for source in (woken, self._warden):
            poll.register(source, select.POLLIN)
        gc.freeze()  # Or each guest's first collection would copy every inherited page.
        while True:
            for source, _ in poll.poll():
                if source == woken:
                    os.read(woken, 4096)
                    self._reap()
                else:
                    self._obey()

    def _obey(self) -> None:
        message, pipes, _, _ = socket.recv_fds(self._warden, 2**14, 3)
        order = json.loads(message)
        if pipes:
            self._fork(order, pipes)
            return
        for pid, (number, _) in self._guests.items():
            if number == order["number"]:
                os.kill(pid, signal.SIGKILL)

    def _fork(self, order: dict[str, Any], pipes: list[int]) -> None:
        pid = os.fork()
        if pid == 0:
            live(self._main, self._confinement, order, pipes)
        channel, output, news = pipes
        os.close(channel)
        os.close(output)
        self._guests[pid] = order["number"], news

    def _reap(self) -> None:
        while self._guests:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == 0:
                return
            if pid in self._guests:
                _, news = self._guests.pop(pid)
                seconds = usage.ru_utime + usage.ru_stime
                report(news, code=os.waitstatus_to_exitcode(status), cpu_seconds=seconds)
                os.close(news)


def _load(plan: dict[str, Any], home: Path) -> Any:
    os.environ.clear()
    os.environ.update(plan["variables"], PYTHONHASHSEED="0")
    move_into(str(home))
    sys.argv[:] = ["guest"]
    site.setquit()
    if plan["packages"]:
        site.addsitedir(plan["packages"])
    for name in plan["preload"]:
        __import__(name)
    for name, source in plan["parts"]:
        _run_module(name, name, source)
    module = _run_module("guest_program", plan["module"], plan["source"])
    for name, _ in plan["parts"]:
        del sys.modules[name]
    if plan["warm_up"]:
        module.warm_up(json.loads(plan["warm_up"]))
    return module.main


def _run_module(name: str, file: str, source: str) -> Any:
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = file
    shown = f"<{Path(file).name}>"  # Tracebacks reach prompts, and hold no host path.
    exec(compile(source, shown, "exec", dont_inherit=True), vars(module))
    return module


def run_parent(plan: dict[str, Any], warden: socket.socket) -> None:
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Nothing may write on the host's stream, and each guest needs CHANNEL for itself.
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(CHANNEL + 1):
        os.dup2(nothing, descriptor)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    for path in plan["readable"]:
        if not os.access(path, os.R_OK):
            advice = "Make it readable by all."
            report(warden.fileno(), failure=f"its user cannot read {path}", advice=advice)
            return
    try:
        parent = Parent(plan, warden)
    except Exception as error:
        news = {"failure": f"{type(error).__name__}: {error}"[:2000]}
        if plan["preload"] and not isinstance(error, (OSError, MemoryError)):
            news["advice"] = "Check `packages` under [environment]."
        report(warden.fileno(), **news)
        return
    report(warden.fileno(), resident_kb=process_status(os.getpid())["RssAnon"])
    with contextlib.suppress(json.JSONDecodeError):  # The empty message of a warden that is gone.
        parent.serve()
