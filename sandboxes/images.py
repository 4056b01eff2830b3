"""The images that Docker guests run in: a Python, and on top of it a task environment."""

import json
import sys
from dataclasses import dataclass

from tthe.errors import BadInput, Outage
from tthe.sandboxes.base import Environment
from tthe.sandboxes.engine import STDOUT, Confinement, Engine
from tthe.sandboxes.environments import OLDEST_PYTHON, checked_version, linux_packages
from tthe.sandboxes.seccomp import MACHINES

BASE = "python:{version}-slim"
_PACKAGES = "/environment"

# Guests cannot write bytecode, and the official images come without. Some files never compile.
_COMPILE = "RUN python3 -m compileall -q -j 0 {} >/dev/null || true"
_STANDARD_LIBRARY = '"$(python3 -c "import os; print(os.path.dirname(os.__file__))")"'
_PROBE = """
import json, os, platform, site
own = [folder for folder in site.getsitepackages() if os.path.isdir(folder) and os.listdir(folder)]
print(json.dumps([platform.python_version(), platform.machine(), platform.libc_ver(), own]))
"""


@dataclass(frozen=True)
class Image:
    id: str
    packages: str | None


@dataclass(frozen=True)
class _Python:
    version: str
    platform: str
    """As uv names it."""
    own_packages: str | None


def guest_image(engine: Engine, named: str | None, environment: Environment | None) -> Image:
    wanted = checked_version(environment.python) if environment and environment.python else None
    base = engine.image(named) if named else _default_image(engine, wanted)
    python = _probe(engine, base, named or base)
    if wanted and not f"{python.version}.".startswith(f"{wanted}."):
        raise BadInput(
            f"The tasks need Python {wanted}, but the image {named} has {python.version}. "
            "Change `image` under [sandbox], or `python` under [environment]."
        )
    if not environment:
        return Image(base, None)
    if not environment.packages:
        return Image(base, python.own_packages if named else None)
    folder = linux_packages(environment.packages, python.version, python.platform)
    steps = f"USER 0\nCOPY folder {_PACKAGES}\n{_COMPILE.format(_PACKAGES)}"
    return Image(engine.build("environment", base, steps, folder=folder), _PACKAGES)


def _default_image(engine: Engine, version: str | None) -> str:
    base = BASE.format(version=version or "{}.{}".format(*sys.version_info))
    return engine.build("sandbox", base, _COMPILE.format(_STANDARD_LIBRARY))


def _probe(engine: Engine, image: str, name: str) -> _Python:
    unfit = BadInput(
        f"The image {name} cannot hold guests: it needs `python3`, version 3.9 or newer, "
        f"on its PATH, for {' or '.join(MACHINES)}. Change `image` under [sandbox]."
    )
    try:
        with engine.run(image, ["python3", "-c", _PROBE], Confinement()) as container:
            said = b"".join(data for kind, data in container.streams.frames() if kind == STDOUT)
    except Outage as error:
        if "executable file not found" in str(error):
            raise unfit from None
        raise
    if not said:
        raise Outage(f"Python gave no answer in a container of {name}.")
    version, machine, (libc, libc_version), own = json.loads(said)
    if tuple(map(int, version.split(".")[:2])) < OLDEST_PYTHON or machine not in MACHINES:
        raise unfit
    system = "unknown-linux-musl"
    if libc == "glibc":
        # The two wheel standards in wide use, of those that uv knows by name.
        system = "manylinux_2_28" if int(libc_version.split(".")[1]) >= 28 else "manylinux_2_17"
    return _Python(version, f"{machine}-{system}", own[0] if own else None)
