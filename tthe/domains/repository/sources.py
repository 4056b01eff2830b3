"""The user's own repository as a tar file, without history and without what must stay outside."""

import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tthe.errors import BadInput

SOURCE_MB = 512
NEVER = {".git", ".env", "__pycache__"}
Y2K = 946_684_800


def packed(repository: Path, commit: str, withheld: Sequence[Path]) -> bytes:
    """A clone's files at `commit` (by default its HEAD), or all the files of a plain folder."""
    if not repository.is_dir():
        raise BadInput(f"`options.repository` must be a folder, and {repository} is not.")
    inside = [path.relative_to(repository) for path in withheld if path.is_relative_to(repository)]
    if not (repository / ".git").exists():
        if commit:
            raise BadInput(f"A task names the commit {commit}, but {repository} is no git clone.")
        return _tar(repository, inside)
    # `git archive` would leave out what is marked export-ignore, which tests often are.
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder, "index")
        _git(repository, index, "read-tree", "--no-sparse-checkout", "--", commit or "HEAD")
        _git(repository, index, "checkout-index", "--all", f"--prefix={folder}/tree/")
        return _tar(Path(folder, "tree"), inside)


def _git(repository: Path, index: Path, *arguments: str) -> None:
    try:
        subprocess.run(
            ["git", "-C", str(repository), *arguments],
            env={**os.environ, "GIT_INDEX_FILE": str(index)},
            capture_output=True,
            check=True,
        )
    except FileNotFoundError:
        raise BadInput(f"Reading {repository} needs git. Install it.") from None
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip()
        raise BadInput(f"git cannot read {repository}: {reason}") from None


def _tar(root: Path, withheld: Sequence[Path]) -> bytes:
    """Equal files give equal bytes, so that the image is built once."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for path in _walk(root, {root / path for path in withheld}):
            if data.tell() + path.lstat().st_size > SOURCE_MB * 2**20:
                raise BadInput(f"The repository's files come to more than {SOURCE_MB} MB.")
            tar.add(path, path.relative_to(root), recursive=False, filter=_anonymous)
    return data.getvalue()


def _walk(folder: Path, withheld: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if path.name not in NEVER and path not in withheld:
            yield path
            if path.is_dir() and not path.is_symlink():
                yield from _walk(path, withheld)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mtime = Y2K
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry
