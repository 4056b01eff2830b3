"""A long-lived container in which commands run one after another, on the same files."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from shlex import quote
from typing import Literal

from tthe.errors import Outage
from tthe.sandboxes.engine import STDOUT, Confinement, Engine, Streams, outages
from tthe.util.concurrency import spawn

OUTPUT_BYTES = 16 * 2**20
COMMAND_BYTES = 100_000
"""Linux refuses an argument of more than 128 KiB. Longer input goes on stdin."""
GRACE_SECONDS = 10

# The first process reaps orphans, and exits when the host's connection drops. It has a user of
# its own, so that no command can stop it or hold its stdin open.
_KEEPER = ("sh", "-c", "cat >/dev/null; exit")
_KEEPER_USER = "65533:65533"

# Arguments: seconds, bytes of stdin, command. Nothing is printed before the host's first line,
# since the SDK loses output that arrives together with the HTTP headers. When memory runs out,
# the kernel picks the command and not the keeper. `timeout` leads a process group of its own.
_RUNNER = """
read -r _
exec 3<&0
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
head -c "$2" <&3 2>/dev/null | timeout -s KILL "$1" bash -c "$3" 3<&- &
wait $! 2>/dev/null
code=$?
kill -KILL -$! 2>/dev/null
exit $code
"""
_KILLED = 137


class WorkspaceError(Exception):
    """A command or a file was refused, and the workspace is still usable."""


@dataclass(frozen=True)
class Completed:
    ending: Literal["exited", "timeout", "output_limit"]
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def ok(self) -> bool:
        return self.ending == "exited" and self.code == 0

    @property
    def text(self) -> str:
        """stdout, then stderr. Begin a command with `exec 2>&1` to keep their order."""
        return (self.stdout + self.stderr).decode(errors="replace")


class Workspace:
    """Thread-safe. The image needs bash and GNU coreutils."""

    def __init__(self, engine: Engine, container: str, user: str) -> None:
        self._api, self._container, self._user = engine.api, container, user

    def exec(
        self,
        command: str,
        seconds: float = 60,
        stdin: bytes = b"",
        folder: str = "/",
        output_bytes: int = OUTPUT_BYTES,
    ) -> Completed:
        """Run a bash command. What it leaves in the background ends with it.

        A command that prints more than `output_bytes` ends with every other in the workspace.
        """
        script = _script(command, folder)
        started = time.monotonic()
        with outages("running a command"):
            run = self._create(_RUNNER, f"{max(seconds, 0.001):f}", str(len(stdin)), script)
            streams = Streams(self._api.exec_start(run, socket=True))
        with closing(streams):
            spawn(lambda: streams.write(b"\n" + stdin))
            stdout, stderr = _collect(streams, seconds + GRACE_SECONDS, output_bytes)
        late = time.monotonic() - started >= seconds
        code = self._exit_code(run)
        if len(stdout) + len(stderr) > output_bytes:
            self.kill_all()
            return Completed("output_limit", _KILLED, stdout[:output_bytes], stderr[:output_bytes])
        if code is None:
            self.kill_all()
        if code is None or (late and code == _KILLED):
            return Completed("timeout", _KILLED, stdout, stderr)
        return Completed("exited", code, stdout, stderr)

    def kill_all(self) -> None:
        """End every process that commands have left. Files stay."""
        with outages("ending commands"):
            self._api.exec_start(self._create("kill -KILL -1"))

    def write(self, path: str, data: bytes) -> None:
        command = f'mkdir -p -- "$(dirname -- {quote(path)})" && cat >{quote(path)}'
        _checked(self.exec(command, stdin=data), f"write {path}")

    def read(self, path: str, limit: int = OUTPUT_BYTES) -> bytes:
        done = self.exec(f"head -c {limit + 1} -- {quote(path)}", output_bytes=limit + 4096)
        if len(done.stdout) > limit:
            raise WorkspaceError(f"Cannot read {path}: it has more than {limit} bytes.")
        return _checked(done, f"read {path}")

    def _create(self, script: str, *arguments: str) -> str:
        command = ["sh", "-c", script, "sh", *arguments]
        created = self._api.exec_create(self._container, command, stdin=True, user=self._user)
        return str(created["Id"])

    def _exit_code(self, run: str) -> int | None:
        """None while it is still running."""
        with outages("running a command"):
            code: int | None = self._api.exec_inspect(run)["ExitCode"]
            # A container that is stopped from outside looks like a command that was killed.
            if (code is None or code >= 126) and self._has_stopped():
                raise Outage("Docker stopped a workspace while a command was running.")
        return code

    def _has_stopped(self) -> bool:
        """The engine calls a dead container running for a moment, in which nothing starts there.

        Nor does anything start in a live one that is full of processes, so the wait has an end.
        """
        deadline = time.monotonic() + GRACE_SECONDS
        while self._api.inspect_container(self._container)["State"]["Running"]:
            if self._api.exec_start(self._create("echo alive")) == b"alive\n":
                return False
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True


def _script(command: str, folder: str) -> str:
    if "\0" in command or len(command.encode(errors="replace")) > COMMAND_BYTES:
        raise WorkspaceError(f"A command has at most {COMMAND_BYTES} bytes, and no NUL.")
    return f"cd {quote(folder)} || exit; {command}"


def _collect(streams: Streams, seconds: float, limit: int) -> tuple[bytes, bytes]:
    """The host keeps its own deadline, since a command can stop the `timeout` above it."""
    stdout, stderr = bytearray(), bytearray()
    with streams.deadline(seconds):
        for stream, data in streams.frames():
            (stdout if stream == STDOUT else stderr).extend(data)
            if len(stdout) + len(stderr) > limit:
                break
    return bytes(stdout), bytes(stderr)


def _checked(done: Completed, doing: str) -> bytes:
    if not done.ok:
        reason = done.stderr.decode(errors="replace").strip()[-1000:] or done.ending
        raise WorkspaceError(f"Cannot {doing}: {reason}")
    return done.stdout


@contextmanager
def open_workspace(
    engine: Engine,
    image: str,
    confinement: Confinement,
    variables: Mapping[str, str] | None = None,
) -> Iterator[Workspace]:
    """A fresh container of `image`, which is removed on leaving the context."""
    keeper = replace(confinement, user=_KEEPER_USER)
    with engine.run(engine.image(image), _KEEPER, keeper, variables) as container:
        yield Workspace(engine, container.id, confinement.user)
