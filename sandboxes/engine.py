"""The Docker engine: confined containers that end with this process, and cached images."""

import contextlib
import io
import os
import socket
import tarfile
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import docker
from docker.errors import APIError, BuildError, DockerException, ImageNotFound
from filelock import FileLock
from urllib3.exceptions import HTTPError

from tthe.errors import BadInput, Outage
from tthe.home import cache_folder
from tthe.sandboxes.confinement import NOBODY, Confinement
from tthe.sandboxes.streams import STDOUT, Streams
from tthe.util.concurrency import WIDTH
from tthe.util.values import digest, sha256

__all__ = ["NOBODY", "OWNER_LABEL", "STDOUT", "Confinement", "Engine", "Streams", "outages"]

OWNER_LABEL = "tthe.owner"
BUILD_MEMORY_MB = 8192

# requests' errors are OSErrors.
_FAILURES = (DockerException, HTTPError, OSError)


@contextmanager
def outages(doing: str) -> Iterator[None]:
    """Wrap calls of the SDK in this, so that the engine's failure is never a wrong answer."""
    try:
        yield
    except _FAILURES as error:
        raise Outage(f"Docker failed while {doing}: {_reason(error)}") from None


def _reason(error: Exception) -> str:
    return str(error.explanation if isinstance(error, APIError) else error)


@dataclass(frozen=True)
class Container:
    id: str
    streams: Streams


class Engine:
    """The engine that the `docker` command would use. Thread-safe."""

    def __init__(self) -> None:
        try:
            self.client = docker.from_env(max_pool_size=WIDTH, timeout=300)
            self.api = self.client.api
            self._remove_orphans()
            parts = self.api.version().get("Components") or []
            self.podman = any(part["Name"] == "Podman Engine" for part in parts)
            self.rootless = "name=rootless" in (self.api.info().get("SecurityOptions") or [])
        except _FAILURES as error:
            raise BadInput(
                "This needs Docker, and no engine answers. Install and start Docker, or set "
                f"DOCKER_HOST. ({_reason(error)})"
            ) from None
        self._pulling = threading.Lock()

    def close(self) -> None:
        self.client.close()

    @contextmanager
    def run(
        self,
        image: str,
        command: Sequence[str],
        confinement: Confinement,
        variables: Mapping[str, str] | None = None,
    ) -> Iterator[Container]:
        """A running container, which is removed on leaving the context.

        `command` must exit when its stdin ends. That is what removes the container when this
        process is killed: the engine then sees the connection drop, and closes stdin.
        """
        with contextlib.ExitStack() as stack:
            with outages("starting a container"):
                name = self._create(image, command, confinement, variables or {})
                stack.callback(self._remove, name)
                wanted = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                streams = Streams(self.api.attach_socket(name, wanted))
                stack.callback(streams.close)
                self.api.start(name)
            yield Container(name, streams)

    def _create(
        self,
        image: str,
        command: Sequence[str],
        confinement: Confinement,
        variables: Mapping[str, str],
    ) -> str:
        created = self.api.create_container(
            image,
            entrypoint=list(command),
            user=confinement.user,
            environment=dict(variables),
            hostname="sandbox",
            working_dir="/",
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            labels={OWNER_LABEL: f"{_machine()} {os.getpid()}"},
            # The user's proxy settings can hold a password.
            use_config_proxy=False,
            host_config=self.api.create_host_config(**confinement.host_config()),
        )
        return str(created["Id"])

    def _remove(self, name: str) -> None:
        # It may be removing itself already, or the engine may be gone.
        with contextlib.suppress(*_FAILURES):
            self.api.remove_container(name, force=True, v=True)

    def _remove_orphans(self) -> None:
        """A process that is killed between creating and starting a container leaves it behind."""
        for container in self.api.containers(all=True, filters={"label": OWNER_LABEL}):
            machine, _, pid = container["Labels"][OWNER_LABEL].rpartition(" ")
            if machine == _machine() and not _alive(int(pid)):
                self._remove(container["Id"])

    def image(self, name: str) -> str:
        """The id of the image called `name`, which is pulled if the engine lacks it."""
        if found := self._find(name):
            return found
        with self._pulling, outages(f"pulling {name}"):
            try:
                return self._find(name) or str(self.client.images.pull(name).id)
            except APIError as error:
                raise BadInput(
                    f"Docker has no image `{name}` and cannot pull it: {_reason(error)}"
                ) from None

    def _find(self, name: str) -> str | None:
        with outages(f"looking for the image {name}"):
            try:
                return str(self.api.inspect_image(name)["Id"])  # type: ignore[no-untyped-call]
            except ImageNotFound:
                return None
            except APIError as error:
                if error.is_client_error():
                    raise BadInput(f"`{name}` is not an image's name: {_reason(error)}") from None
                raise

    def build(
        self,
        name: str,
        base: str,
        steps: str,
        files: Mapping[str, bytes] | None = None,
        network: bool = False,
        folder: Path | None = None,
    ) -> str:
        """The id of the image that the Dockerfile lines `steps` make of `base` and `files`.

        Equal inputs are built once, also when several threads or processes ask together.
        `folder` is for what is too large to hold in memory. It joins the files as `folder/`, and
        is read only for a new image, so its name must change whenever its content does.
        """
        context = {**(files or {}), "Dockerfile": f"FROM {self.image(base)}\n{steps}\n".encode()}
        hashes = {path: sha256(data) for path, data in context.items()}
        key = digest(hashes, folder.name if folder else None)[:24]
        tag = f"tthe-{name}:{key}"
        with FileLock(cache_folder() / "locks" / f"image-{key}"):
            return self._find(tag) or self._build(tag, context, folder, network)

    def _build(
        self, tag: str, context: Mapping[str, bytes], folder: Path | None, network: bool
    ) -> str:
        with outages(f"building {tag}"), _archive(context, folder) as packed:
            try:
                image, _ = self.client.images.build(
                    fileobj=packed,
                    custom_context=True,
                    tag=tag,
                    forcerm=True,
                    network_mode=None if network else "none",
                    container_limits={"memory": BUILD_MEMORY_MB * 2**20},
                    use_config_proxy=network,
                )
            except BuildError as error:
                log = "".join(entry.get("stream", "") for entry in error.build_log)
                raise BadInput(f"Cannot build {tag}: {error.msg}\n{log[-3000:]}") from None
        return str(image.id)


@contextmanager
def _archive(files: Mapping[str, bytes], folder: Path | None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for path, data in sorted(files.items()):
                entry = tarfile.TarInfo(path)
                entry.size = len(data)
                tar.addfile(entry, io.BytesIO(data))
            if folder:
                tar.add(folder, "folder")
        packed.seek(0)
        yield packed


def _machine() -> str:
    """Where process ids mean the same: one engine can serve many hosts and namespaces."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.exists() else ''}"


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
