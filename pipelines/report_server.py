"""Serves the reports that Dagster's pages link to, until the process that started it ends."""

import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import socket

from tthe.errors import TtheError
from tthe.home import Home
from tthe.pipelines.ui import DAEMON_LOCK
from tthe.report.html import build_report
from tthe.report.subject import find_subject
from tthe.runs.registration import registered_names
from tthe.store.locks import open_coordination
from tthe.store.store import Store
from tthe.util.concurrency import spawn


class Reports(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        # Another site can point its own name at this machine, and would then read the traces.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        name, home = self.path.removeprefix("/"), Home.from_environment()
        try:
            store = Store(home.store)
            if name not in {*registered_names(store), *store.files.names("studies")}:
                return self.send_error(HTTPStatus.NOT_FOUND)
            page = build_report(find_subject(name, home=home)).html.encode()
        except TtheError as error:
            return self.send_error(HTTPStatus.CONFLICT, explain=str(error))
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page)
        return None

    def log_message(self, *_: object) -> None:
        pass


def serve_reports(listener: socket) -> None:
    server = ThreadingHTTPServer(listener.getsockname(), Reports, bind_and_activate=False)
    server.socket = listener
    spawn(server.serve_forever)
    if (home := Home.from_environment()).cluster:
        spawn(lambda: _stand_for_the_daemon(home))
    with suppress(KeyboardInterrupt):
        sys.stdin.read()


def _stand_for_the_daemon(home: Home) -> None:
    """Dagster's own process cannot tell a study that the cluster has a daemon."""
    with open_coordination(home).lock(DAEMON_LOCK):
        threading.Event().wait()


if __name__ == "__main__":
    serve_reports(socket(fileno=int(sys.argv[1])))
