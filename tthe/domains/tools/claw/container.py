"""The container, without a network, in which all of a checkout's code runs."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tthe.domains.tools.answer import Action
from tthe.domains.tools.claw.checkout import Endpoint
from tthe.errors import BadInput, Outage
from tthe.sandboxes.engine import STDOUT, Confinement, Engine, Streams
from tthe.sandboxes.images import Image
from tthe.util.values import Json

PACKAGES = ("fastapi>=0.115,<1", "httpx>=0.27,<1", "pyyaml>=6,<7", "time-machine>=2.16")
CONFINEMENT = Confinement(memory_mb=512)
REPLY_SECONDS = 300

_GUEST = Path(__file__).with_name("guest.py").read_text()
_VARIABLES = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "TZ": "UTC"}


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
        with self._streams.deadline(REPLY_SECONDS):
            self._streams.write(json.dumps(message).encode() + b"\n")
            return json.loads(self._line())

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
def connect(
    engine: Engine, image: Image, endpoints: Mapping[str, Endpoint]
) -> Iterator[Connection]:
    variables = {**_VARIABLES, "PYTHONPATH": image.packages or ""}
    with engine.run(image.id, ["python3", "-c", _GUEST], CONFINEMENT, variables) as container:
        yield Connection(container.streams, endpoints)
