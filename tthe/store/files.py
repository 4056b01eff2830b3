"""Write-once files under a folder or a bucket."""

import contextlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tthe.concurrency import SingleFlight
from tthe.errors import BadInput, CheckFailed, Outage
from tthe.values import Json, sha256

FORMAT = 1


class Files:
    """A file appears whole or not at all, and the first writer of a name wins."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.fs, self.root = fsspec.url_to_fs(self.url)
        self._flights: SingleFlight[bytes] = SingleFlight()

    def under(self, folder: str) -> "Files":
        return Files(self.locate(folder))

    def locate(self, name: str) -> str:
        return f"{self.url}/{name}"

    def read(self, name: str) -> bytes | None:
        try:
            return bytes(self.fs.cat_file(f"{self.root}/{name}"))
        except FileNotFoundError:
            return None

    def names(self, folder: str) -> list[str]:
        """What `folder` holds, sorted, without files that are still being written."""
        try:
            paths = self.fs.ls(f"{self.root}/{folder}", detail=False, refresh=True)
        except FileNotFoundError:
            return []
        return sorted(
            name for path in paths if not (name := path.rpartition("/")[2]).startswith(".")
        )

    def write(self, name: str, data: bytes) -> bytes:
        """Returns what the name holds afterwards: `data`, unless another writer came first."""
        try:
            self._create(f"{self.root}/{name}", data)
        except FileExistsError:
            return self.read(name) or b""
        except OSError as error:
            raise Outage(f"Cannot write to the store at {self.url}: {error.strerror}.") from None
        return data

    def _create(self, path: str, data: bytes) -> None:
        if not isinstance(self.fs, LocalFileSystem):
            self.fs.pipe_file(path, data, mode="create")
            return
        folder = Path(path).parent
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as partial:
            partial.write(data)
            partial.flush()
            os.fsync(partial.fileno())
            # Unlike a rename, a link never replaces a file under its readers.
            os.link(partial.name, path)

    def recall(self, kind: str, key: str, compute: Callable[[], Json]) -> Json:
        """The value recorded under `key`, which `compute` makes the first time."""
        name = f"{kind}/{key[:2]}/{key}.json"

        def fetch() -> bytes:
            return self.read(name) or self.write(name, json.dumps(compute()).encode())

        try:
            return json.loads(self._flights.run(name, fetch))
        except json.JSONDecodeError as error:
            if error.doc.encode() != self.read(name):
                raise
            raise CheckFailed(f"{self.locate(name)} is damaged. Delete it to redo it.") from None


class Blobs:
    """Files named by the SHA-256 of their content."""

    def __init__(self, files: Files, folder: str, suffix: str) -> None:
        self._files, self._folder, self._suffix = files, folder, suffix

    def _name(self, key: str) -> str:
        return f"{self._folder}/{key}{self._suffix}"

    def locate(self, key: str) -> str:
        return self._files.locate(self._name(key))

    def put(self, text: str) -> str:
        key = sha256(text)
        if self._files.read(self._name(key)) is None:
            self._files.write(self._name(key), text.encode())
        return key

    def get(self, key: str) -> str:
        data = self._files.read(self._name(key))
        if data is None:
            raise CheckFailed(f"{self.locate(key)} is missing.")
        if sha256(data) != key:
            raise CheckFailed(f"{self.locate(key)} was edited: it no longer has its hash.")
        return data.decode()


def open_files(url: str) -> Files:
    """The store at `url`, which is created if it is new."""
    files = Files(url)
    marker = json.dumps({"format": FORMAT}).encode()
    found = None
    with contextlib.suppress(ValueError, KeyError, TypeError, NotADirectoryError):
        found = json.loads(files.read("format.json") or files.write("format.json", marker))[
            "format"
        ]
    if not isinstance(found, int):
        raise BadInput(f"{url} is not a tthe store: it has no readable format.json.")
    if found > FORMAT:
        raise BadInput(f"The store at {url} has format {found}, which needs a newer tthe.")
    return files
