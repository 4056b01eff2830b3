"""Write-once files under a folder or a bucket."""

import contextlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tthe.errors import BadInput, CheckFailed, Outage
from tthe.store.buckets import Seen, named_faults, options_for
from tthe.util.concurrency import SingleFlight
from tthe.util.values import Json, sha256

FORMAT = 2
"""2 has cases, and harnesses of several files. It only adds to 1, which opens as it is."""


class Files:
    """A file appears whole or not at all, and the first writer of a name wins."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        try:
            self.fs, self.root = fsspec.url_to_fs(self.url, **options_for(url))
        except (ImportError, ValueError) as error:
            advice = "Install tthe[cluster]" if options_for(url) else error
            raise BadInput(f"Cannot open the store at {url}. {advice}.") from None
        self.is_local = isinstance(self.fs, LocalFileSystem)
        self._flights: SingleFlight[bytes] = SingleFlight()
        self._seen = Seen()

    def under(self, folder: str) -> "Files":
        return Files(self.locate(folder))

    def locate(self, name: str) -> str:
        return f"{self.url}/{name}"

    def own(self, *endings: str) -> None:
        """Have a bucket list a folder whose path ends so only once, with all that is below it.

        What others write there later goes unseen, so hold the lock on it or want a snapshot.
        """
        self._seen.owned = () if self.is_local else endings

    def read(self, name: str) -> bytes | None:
        if (data := self._seen.contents.get(name)) is not None:
            return data
        try:
            with self._faults():
                return self._kept(name, bytes(self.fs.cat_file(f"{self.root}/{name}")))
        except FileNotFoundError:
            return None

    def names(self, folder: str) -> list[str]:
        """What `folder` holds, sorted, without files that are still being written."""
        try:
            with self._faults():
                if self.is_local:
                    # fsspec asks for each file's status, which is far slower.
                    paths = os.listdir(f"{self.root}/{folder}")  # noqa: PTH208
                elif owner := self._seen.owner(folder):
                    paths = self._seen.names(owner, folder, self._find)
                else:
                    paths = self.fs.ls(f"{self.root}/{folder}", detail=False, refresh=True)
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(
            name for path in paths if not (name := path.rpartition("/")[2]).startswith(".")
        )

    def write(self, name: str, data: bytes) -> bytes:
        """Returns what the name holds afterwards: `data`, unless another writer came first."""
        if self.create(name, data):
            return self._kept(name, data)
        return self.read(name) or b""

    def create(self, name: str, data: bytes) -> bool:
        """False if the name is taken."""
        if self.is_local:
            return self._first(name, lambda path: _link_into(path, io.BytesIO(data)))
        return self._first(name, lambda path: self.fs.pipe_file(path, data, mode="create"))

    def has(self, name: str) -> bool:
        with self._faults():
            return bool(self.fs.exists(f"{self.root}/{name}"))

    def upload(self, name: str, source: Path) -> None:
        """As `create`, for a file of any size."""
        if not self.is_local:
            self._first(name, lambda path: self.fs.put_file(str(source), path, mode="create"))
            return
        with source.open("rb") as content:
            self._first(name, lambda path: _link_into(path, content))

    def download(self, name: str, target: Path) -> None:
        try:
            with self._faults():
                self.fs.get_file(f"{self.root}/{name}", str(target))
        except FileNotFoundError:
            raise CheckFailed(f"{self.locate(name)} is missing.") from None

    def discard(self, name: str) -> None:
        """Only for a file that has just been written, and that nothing refers to."""
        with self._faults():
            self.fs.rm_file(f"{self.root}/{name}")

    def _first(self, name: str, put: Callable[[str], object]) -> bool:
        try:
            with self._faults():
                put(f"{self.root}/{name}")
        except FileExistsError:
            return False
        except Outage:
            # s3fs knows a refused conditional put only in the words of Amazon's own servers.
            if self.has(name):
                return False
            raise
        except OSError as error:
            if not self.is_local:
                raise BadInput(f"The bucket of {self.url} does not exist. Create it.") from None
            raise Outage(f"Cannot write to the store at {self.url}: {error.strerror}.") from None
        return True

    def _find(self, folder: str) -> list[str]:
        paths = self.fs.find(f"{self.root}/{folder}")
        return [path.removeprefix(f"{self.root}/") for path in paths]

    def _kept(self, name: str, data: bytes) -> bytes:
        if not self.is_local:
            self._seen.keep(name, data)
        return data

    def _faults(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self.is_local else named_faults(self.url)

    def recall(
        self,
        kind: str,
        key: str,
        compute: Callable[[], Json],
        lasts: Callable[[Json], bool] | None = None,
    ) -> Json:
        """The value recorded under `key`, which `compute` makes the first time.

        A value that does not pass `lasts` is used, and not recorded.
        """
        name = _record(kind, key)

        def fetch() -> bytes:
            if found := self.read(name):
                return found
            data = json.dumps(value := compute()).encode()
            return data if lasts and not lasts(value) else self.write(name, data)

        try:
            return json.loads(self._flights.run(name, fetch))
        except json.JSONDecodeError as error:
            if error.doc.encode() != self.read(name):
                raise
            raise CheckFailed(f"{self.locate(name)} is damaged. Delete it to redo it.") from None

    def derived(self, kind: str, key: str, compute: Callable[[], Json]) -> Json:
        """As `recall`, for what other files can give again. It is kept only to be quick."""
        with contextlib.suppress(ValueError):
            return json.loads(self.read(_record(kind, key)) or b"")
        value = compute()
        # A reader may have no right to write.
        with contextlib.suppress(Outage, BadInput):
            self.create(_record(kind, key), json.dumps(value).encode())
        return value


def _record(kind: str, key: str) -> str:
    return f"{kind}/{key[:2]}/{key}.json"


def _link_into(path: str, content: BinaryIO) -> None:
    folder = Path(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as partial:
        shutil.copyfileobj(content, partial)
        partial.flush()
        os.fsync(partial.fileno())
        # Unlike a rename, a link never replaces a file under its readers.
        os.link(partial.name, path)


class Blobs:
    """Files named by the SHA-256 of their content."""

    def __init__(self, files: Files, folder: str, suffix: str) -> None:
        self._files, self._folder, self._suffix = files, folder, suffix

    def _name(self, key: str) -> str:
        return f"{self._folder}/{key}{self._suffix}"

    def locate(self, key: str) -> str:
        return self._files.locate(self._name(key))

    def has(self, key: str) -> bool:
        return self._files.read(self._name(key)) is not None

    def put(self, text: str) -> str:
        key = sha256(text)
        if not self.has(key):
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
    found = None
    with contextlib.suppress(ValueError, KeyError, TypeError, NotADirectoryError):
        found = json.loads(files.read("format.json") or _begin(files))["format"]
    if not isinstance(found, int):
        raise BadInput(f"{url} is not a tthe store: it has no readable format.json.")
    if found > FORMAT:
        raise BadInput(f"The store at {url} has format {found}, which needs a newer tthe.")
    return files


def _begin(files: Files) -> bytes:
    # Some servers take a conditional put and ignore its condition.
    if not files.is_local and all(files.create(".write-once", b"probe") for _ in range(2)):
        raise BadInput(
            f"The server of {files.url} lets a file be replaced in spite of `If-None-Match`, so "
            "two writers could disagree. Use one that has conditional writes."
        )
    return files.write("format.json", json.dumps({"format": FORMAT}).encode())
