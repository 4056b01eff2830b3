"""Task environments: folders of packages, installed by uv and cached apart from the product."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from tthe.errors import BadInput, Outage
from tthe.home import cache_folder
from tthe.sandboxes.base import Environment
from tthe.util.values import digest, head_and_tail

OLDEST_PYTHON = (3, 9)
_INSTALL_SECONDS = 3600


def checked_version(version: str) -> str:
    match = re.fullmatch(r"3\.(\d+)(\.\d+)?", version)
    if not match or (3, int(match[1])) < OLDEST_PYTHON:
        raise BadInput(
            f'`python` under [environment] must be a version such as "3.11", from 3.9 on, '
            f"not {version!r}."
        )
    return version


def _uv(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    try:
        # Away from the user's folder, whose project settings and environment are not the tasks'.
        return subprocess.run(
            [find_uv_bin(), "--color=never", "--no-python-downloads", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            cwd="/",
            timeout=_INSTALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Outage(f"uv did not finish within {_INSTALL_SECONDS} s.") from None


def find_python(version: str | None) -> Path:
    """An installed interpreter of that version: the product's own, if it fits."""
    own = "{}.{}.{}.".format(*sys.version_info)
    if version is None or own.startswith(f"{checked_version(version)}."):
        return Path(sys.executable).resolve()
    found = _uv("python", "find", "--system", "--no-project", version)
    if found.returncode:
        raise BadInput(
            f"Python {version} is needed, and is not installed. Install it, for example "
            f"with `uv python install {version}`, or change `python` under [environment]."
        )
    return Path(found.stdout.strip()).resolve()


@contextmanager
def blamed_on(environment: Environment | None) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        origin = environment.origin if environment else "[environment]"
        raise BadInput(str(error).replace("[environment]", origin)) from None


def local_environment(environment: Environment) -> tuple[Path, Path | None]:
    """The interpreter, and the folder of its packages."""
    with blamed_on(environment):
        python = find_python(environment.python)
        return python, local_packages(environment.packages, python)


def local_packages(packages: tuple[str, ...], python: Path) -> Path | None:
    """A folder to put on the path of `python`, on this machine."""
    if not packages:
        return None
    options = ["--python", str(python), "--compile-bytecode"]
    return _cached(packages, options, python.stat().st_mtime)


def linux_packages(packages: tuple[str, ...], version: str, platform: str) -> Path:
    """The same for a container's interpreter, from any host. Only wheels can serve."""
    target = ["--python-version", version, "--python-platform", platform]
    return _cached(packages, ["--python", str(find_python(None)), *target, "--no-build"], None)


def _cached(packages: tuple[str, ...], options: list[str], revision: float | None) -> Path:
    for package in packages:
        if not re.fullmatch(r"[A-Za-z0-9][^\x00-\x1f]*", package):
            raise BadInput(
                f"{package!r} under [environment] is not a requirement such as 'pandas==1.5.3'."
            )
    wanted = sorted(set(packages))
    folder = cache_folder().resolve() / "environments" / digest(wanted, options, revision)[:24]
    try:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    _install(wanted, options, folder)
    except OSError as error:
        raise Outage(f"The task environment could not be written: {error}.") from error
    return folder


def _install(packages: list[str], options: list[str], folder: Path) -> None:
    """`folder` appears whole or not at all."""
    for abandoned in folder.parent.glob(f"{folder.name}.partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # A name of its own, since the uv of a killed build may still be writing to the last one.
    partial = folder.with_suffix(f".partial-{os.getpid()}")
    partial.mkdir()
    print(f"Installing, once: {', '.join(packages)}", file=sys.stderr)
    result = _uv("pip", "install", "--quiet", "--target", partial, *options, "--", *packages)
    if result.returncode:
        shutil.rmtree(partial, ignore_errors=True)
        raise BadInput(
            f"The environment ({', '.join(packages)}) could not be built. Check the packages "
            f"and `python` under [environment]. uv says:\n{head_and_tail(result.stderr, 2000)}"
        )
    partial.rename(folder)
