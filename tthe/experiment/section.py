"""What every table of an experiment file shares."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"


def _located(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


def located_unless_url(value: str, info: ValidationInfo) -> str:
    # Settings are stored, so a password must never be one.
    if re.search(r"://[^/@]*:[^/]*@|[?&]password=", value):
        raise ValueError("take the password out of the URL, and set PGPASSWORD instead")
    return value if "://" in value else str(_located(Path(value), info))


Located = Annotated[Path, AfterValidator(_located)]
"""A path that the experiment file gives relative to itself."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
