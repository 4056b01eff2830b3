"""An agent's requirements, from `requirements.txt` or `pyproject.toml`."""

import re
import tomllib
from pathlib import Path

from tthe.errors import BadInput
from tthe.util.text_files import read_text

USUAL = ("requirements.txt", "pyproject.toml")


def read_requirements(folder: Path, named: str | None) -> list[str]:
    names = [named] if named else [name for name in USUAL if (folder / name).is_file()]
    if not names:
        raise BadInput(
            f"{folder} has no {' or '.join(USUAL)}. List the packages that the agent imports in "
            "one, or name another file as `requirements` under [agent]."
        )
    return sorted(set(_read(folder / names[0], [])))


def _read(path: Path, files: list[Path]) -> list[str]:
    """`files` have been read already."""
    if (path := path.resolve()) in files:
        return []
    files.append(path)
    if path.suffix == ".toml":
        return _dependencies(path)
    found = []
    for written in re.sub(r"\\\r?\n", " ", read_text(path)).splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", written).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
            found += _read(path.parent / included[1], files)
        elif re.fullmatch(r"(-e |--editable )?\./?", line):
            found += _read(path.with_name("pyproject.toml"), files)
        elif line[:1].isalnum():
            found.append(line)
        elif line:
            raise BadInput(
                f"{path} has `{line.split()[0]}`, which is not a package. Remove that line, or "
                "name another file as `requirements` under [agent]. An index goes in "
                "UV_DEFAULT_INDEX."
            )
    return found


def _dependencies(path: Path) -> list[str]:
    try:
        return [str(line) for line in tomllib.loads(read_text(path))["project"]["dependencies"]]
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not TOML: {error}.") from None
    except (KeyError, TypeError):
        raise BadInput(
            f"{path} has no `dependencies` under [project]. Write a requirements.txt beside it."
        ) from None
