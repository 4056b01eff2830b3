"""An experiment's files on their way to workers: into the store once, and out once a worker.

A task file holds its labels, so all of this lies in the gold area. A worker lays the files out
under their original absolute paths, so whatever one says about the place of another still holds.
"""

import hashlib
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from tthe.domains import domain_class
from tthe.errors import BadInput, CheckFailed
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.runs.needs import map_paths, needed_files
from tthe.runs.session import Session
from tthe.store.files import Files
from tthe.store.locks import local_coordination
from tthe.store.store import Store
from tthe.store.tables import Revisions
from tthe.util.concurrency import gather
from tthe.util.values import sha256

AREA = "gold/inputs"
WIDTH = 8


class File(BaseModel, frozen=True):
    content: str
    """Its SHA-256."""
    modified_ns: int
    """Kept, since a large database is known by its size and this."""
    executable: bool


class Manifest(BaseModel):
    files: dict[Path, File]
    folders: list[Path]
    """Empty ones matter too."""


def _manifests(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"{AREA}/manifests/{name}", ".json")


def send_inputs(session: Session) -> None:
    """Upload what the store lacks, and record which files the experiment now has."""
    paths, files = needed_files(session.domain, session.home), session.store.files
    plain = [path for path in paths if path.is_file()]
    sent = gather(lambda path: _sent(files.url, path, _state(path)), plain, WIDTH)
    manifest = Manifest(
        files=dict(zip(plain, sent, strict=True)), folders=[p for p in paths if p.is_dir()]
    )
    _manifests(session.store, session.experiment.name).add(manifest.model_dump_json().encode())


def _state(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns


@cache
def _sent(url: str, path: Path, state: tuple[int, int, int]) -> File:
    """Remembered, since a study's runs nearly all have the same files."""
    files, content = Files(url), _hash(path)
    if not files.has(name := f"{AREA}/files/{content}"):
        files.upload(name, path)
        if _state(path) != state:
            files.discard(name)
            raise BadInput(f"{path} changed while it was being uploaded. Use a copy that is still.")
    return File(content=content, modified_ns=state[0], executable=bool(path.stat().st_mode & 0o100))


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch_inputs(home: Home, store: Store, experiment: Experiment) -> Experiment:
    """`experiment`, with each of its paths leading to this machine's copy."""
    manifests = _manifests(store, experiment.name)
    if (latest := manifests.latest()) is None:
        raise BadInput(
            f"The store has none of the files of `{experiment.name}`. Register it again with "
            "`tthe study` or `tthe ui EXP`, where the cluster's variables are set."
        )
    data = manifests.get(latest)
    root = home.inputs / "trees" / sha256(data)[:16]
    with local_coordination(home).lock("inputs"):
        if not root.exists():
            home.inputs.mkdir(mode=0o700, exist_ok=True)
            _lay_out(Manifest.model_validate_json(data), root, store.files, home.inputs / "files")
    folder = _below(root, experiment.folder)
    options = domain_class(experiment.domain, folder).Options
    moved = map_paths(experiment, options, lambda path: _below(root, path))
    return moved.model_copy(update={"folder": folder})


def forget_modules(home: Home) -> None:
    """The next experiment may have other code under the same name."""
    copies = f"{home.inputs}{os.sep}"
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if spec and copies in f"{spec.origin} {spec.submodule_search_locations}":
            del sys.modules[name]
    sys.path[:] = [folder for folder in sys.path if not folder.startswith(copies)]


def _below(root: Path, path: Path) -> Path:
    return root / os.path.normpath("/" / path).lstrip("/")


def _lay_out(manifest: Manifest, root: Path, files: Files, kept: Path) -> None:
    """`root` appears whole or not at all."""
    for folder in (kept, root.parent):
        folder.mkdir(exist_ok=True)
    distinct = list(set(manifest.files.values()))
    fetched = gather(lambda file: _fetched(file, files, kept), distinct, WIDTH)
    copies = dict(zip(distinct, fetched, strict=True))
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".") as scratch:
        tree = Path(scratch, "tree")
        for folder in [Path(), *manifest.folders, *(path.parent for path in manifest.files)]:
            _below(tree, folder).mkdir(parents=True, exist_ok=True)
        for path, file in manifest.files.items():
            _below(tree, path).hardlink_to(copies[file])
        tree.rename(root)


def _fetched(file: File, files: Files, kept: Path) -> Path:
    """Links share a time and a mode, so those are part of a copy's name."""
    mode = 0o555 if file.executable else 0o444
    copy, name = (
        kept / f"{file.content}-{file.modified_ns}-{mode:o}",
        f"{AREA}/files/{file.content}",
    )
    if not copy.exists():
        partial = copy.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        files.download(name, partial)
        if _hash(partial) != file.content:
            raise CheckFailed(f"{files.locate(name)} was edited: it no longer has its hash.")
        os.utime(partial, ns=(file.modified_ns, file.modified_ns))
        partial.chmod(mode)
        partial.rename(copy)
    return copy
