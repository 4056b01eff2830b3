"""What sets a bucket apart from a folder: each request is a round trip, and any may fail."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tthe.errors import BadInput, Outage

S3_OPTIONS = {
    # Other machines write too.
    "use_listings_cache": False,
    # Otherwise each read first asks for the file's size.
    "max_concurrency": 1,
    "config_kwargs": {"max_pool_connections": 64},
}
KEPT_BYTES = 64 * 2**20


def options_for(url: str) -> dict[str, Any]:
    return S3_OPTIONS if url.startswith(("s3://", "s3a://")) else {}


@contextmanager
def named_faults(url: str) -> Iterator[None]:
    """Clients raise errors of many kinds, and a server's own words may quote a key."""
    try:
        yield
    except (FileNotFoundError, FileExistsError):
        raise
    except Exception as error:
        if isinstance(error, PermissionError) or "Credentials" in type(error).__name__:
            raise BadInput(
                f"The store at {url} refuses access. Check AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and what they may do in that bucket."
            ) from None
        said = getattr(error, "strerror", None) or error
        raise Outage(f"Cannot use the store at {url}: {str(said).rstrip('.')}.") from None


class Seen:
    """What this process has seen of a bucket, as far as that cannot change."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self.owned: Sequence[str] = ()
        self._size = 0
        self._trees: dict[str, dict[str, set[str]]] = {}
        self._lock = threading.Lock()

    def keep(self, name: str, data: bytes) -> None:
        with self._lock:
            if self._size + len(data) > KEPT_BYTES:
                self.contents, self._size = {}, 0
            self.contents[name], self._size = data, self._size + len(data)
            if (tree := self._trees.get(self.owner(name) or "")) is not None:
                _enter(tree, name)

    def owner(self, path: str) -> str | None:
        """The folder at or above `path` that is listed only once, if there is one."""
        parts = (f"/{path}/".partition(f"/{end}/") for end in self.owned)
        return next(((above + end).strip("/") for above, end, _ in parts if end), None)

    def names(self, owner: str, folder: str, find: Callable[[str], list[str]]) -> list[str]:
        """One listing of all that lies below `owner` answers for each of its folders."""
        with self._lock:
            if owner not in self._trees:
                tree: dict[str, set[str]] = {}
                for name in find(owner):
                    _enter(tree, name)
                self._trees[owner] = tree
            return list(self._trees[owner].get(folder, ()))


def _enter(tree: dict[str, set[str]], path: str) -> None:
    while path:
        path, _, name = path.rpartition("/")
        tree.setdefault(path, set()).add(name)
