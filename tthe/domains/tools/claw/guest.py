"""Runs a task's mock services inside a container. It imports nothing from tthe.

The services are called through ASGI, so they need no port. The host talks in JSON lines.
"""

import asyncio
import importlib.util
import json
import os
import random
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROOT = Path("/tmp/checkout")


class Guest:
    def __init__(self) -> None:
        self._out = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # What services and graders print must not reach the channel.
        self._apps: dict[int | None, Any] = {}
        # Installed in the image, and not on the host.
        self._httpx = importlib.import_module("httpx")
        self._clock = importlib.import_module("time_machine")

    def exchange(self, message: Any) -> Any:
        print(json.dumps(message), file=self._out, flush=True)
        return self.receive()

    def receive(self) -> Any:
        line = sys.stdin.readline()
        if not line:
            os._exit(0)
        return json.loads(line)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
            (ROOT / name).write_text(text, encoding="utf-8")

    def start(self, now: float, services: list[dict[str, Any]]) -> None:
        os.chdir(ROOT)
        self._clock.travel(now, tick=False).start()
        random.seed(0)  # The mocks can inject errors at random.
        for service in services:
            os.environ.update(service["env"])
            self._apps[service["port"]] = _load(service["script"], f"port_{service['port']}").app

    def request(self, method: str, url: str, body: Any = None) -> dict[str, Any]:
        app = self._apps[urlsplit(url).port]
        transport = self._httpx.ASGITransport(app, raise_app_exceptions=False)
        sent = self._httpx.Request(method, url, content=json.dumps(body), headers=_JSON)

        async def reply() -> dict[str, Any]:
            response = await transport.handle_async_request(sent)
            text = (await response.aread()).decode()
            is_json = response.headers.get("content-type") == _JSON["content-type"]
            result = json.loads(text) if is_json else {"error": text}
            return {"status": response.status_code, "result": result}

        return asyncio.run(reply())

    def run(self, script: str, order: Any) -> Any:
        return _load(script, "script").main(self, order)


_JSON = {"content-type": "application/json"}


def _load(path: str, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, ROOT / path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main() -> None:
    guest = Guest()
    message = guest.receive()
    while True:
        try:
            reply = {"value": getattr(guest, message.pop("do"))(**message)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        message = guest.exchange(reply)


if __name__ == "__main__":
    main()
