"""The container, without a network, in which all of a checkout's code runs."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tthe.domains.tools.answer import Action
from tthe.domains.tools.claw.checkout import Endpoint
from tthe.errors import BadInput, Outage
from tthe.sandboxes.engine import STDOUT, Confinement, Engine, Streams
from tthe.sandboxes.environments import linux_packages
from tthe.sandboxes.workspace import open_workspace
from tthe.values import Json

PACKAGES = ("fastapi>=0.115,<1", "httpx>=0.27,<1", "pyyaml>=6,<7", "time-machine>=2.16")
CONFINEMENT = Confinement(memory_mb=512)
REPLY_SECONDS = 300

_GUEST = Path(__file__).with_name("guest.py").read_text()
_VARIABLES = {"PYTHONPATH": "/opt/packages", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "TZ": "UTC"}
_DESCRIBE = "import platform as p; print(*p.python_version_tuple()[:2], p.machine())"


def build_image(engine: Engine, base: str) -> str:
    """Packages are fetched by the host, so `base` needs neither pip nor a network."""
    with open_workspace(engine, base, CONFINEMENT) as workspace:
        described = workspace.exec(f"python3 -c '{_DESCRIBE}'")
    if not described.ok:
        raise BadInput(f"`options.image` needs python3, and {base} says: {described.text.strip()}")
    major, minor, machine = described.stdout.decode().split()
    folder = linux_packages(PACKAGES, f"{major}.{minor}", f"{machine}-manylinux_2_28")
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {f"packages/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in paths}
    # Containers are read-only, so what is not compiled now would be compiled for every solve.
    compile_all = "import compileall as c; c.compile_path(quiet=2, maxlevels=20)"
    steps = [
        "COPY packages /opt/packages",
        f'RUN PYTHONPATH=/opt/packages python3 -c "{compile_all}"',
    ]
    return engine.build("claw-eval", base, "\n".join(steps), files)


class Connection:
    """The host's end of one container. It implements `Services`."""

    def __init__(self, streams: Streams, endpoints: Mapping[str, Endpoint]) -> None:
        self._streams, self._frames = streams, streams.frames()
        self.endpoints = endpoints

    def call(self, tool: str, arguments: dict[str, Json]) -> Action:
        endpoint = self.endpoints.get(tool)
        if endpoint is None:
            return Action(tool, arguments, 404, {"error": f"There is no tool named {tool}."})
        reply = self.do("request", method=endpoint.method, url=endpoint.url, body=arguments)
        return Action(tool, arguments, reply["status"], reply["result"])

    def do(self, what: str, serve: Callable[[Json], Json] | None = None, **arguments: Json) -> Json:
        """Call a method of the guest. `serve` answers the questions that it asks meanwhile."""
        reply = self._exchange({"do": what, **arguments})
        while serve and "question" in reply:
            reply = self._exchange(serve(reply["question"]))
        if "error" in reply:
            raise BadInput(f"The claw-eval checkout's code failed with {reply['error'][:2000]}")
        return reply["value"]

    def _exchange(self, message: Json) -> Json:
        deadline = threading.Timer(REPLY_SECONDS, self._streams.close)
        deadline.daemon = True
        deadline.start()
        try:
            self._streams.write(json.dumps(message).encode() + b"\n")
            return json.loads(self._line())
        finally:
            deadline.cancel()

    def _line(self) -> bytes:
        line, printed = bytearray(), b""
        for stream, data in self._frames:
            if stream != STDOUT:
                printed = (printed + data)[-1000:]
                continue
            line += data
            if line.endswith(b"\n"):
                return bytes(line)
        last = printed.decode(errors="replace")
        raise Outage(f"The container of claw-eval's services stopped answering. {last}".strip())


@contextmanager
def connect(engine: Engine, image: str, endpoints: Mapping[str, Endpoint]) -> Iterator[Connection]:
    with engine.run(image, ["python3", "-c", _GUEST], CONFINEMENT, _VARIABLES) as container:
        yield Connection(container.streams, endpoints)
