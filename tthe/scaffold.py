"""Writing a new experiment's folder."""

import re
import shutil
from pathlib import Path

from tthe.domains import domain_class
from tthe.errors import BadInput

EXPERIMENT = "experiment.toml"
HARNESS = "harness.py"


def write_example(folder: Path, domain_name: str) -> Path:
    """A copy of the domain's example, named after `folder`. No file is overwritten."""
    domain = domain_class(domain_name, Path.cwd())
    if domain.example is None:
        raise BadInput(f"Domain `{domain_name}` has no example to copy.")
    for name in (HARNESS, *(path.name for path in domain.example.iterdir())):
        if (folder / name).exists():
            raise BadInput(f"{folder / name} already exists. Name a new folder.")
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(domain.example, folder, ignore=skipped, dirs_exist_ok=True)
    (folder / HARNESS).write_text(domain.seed_harness, encoding="utf-8")
    name = re.sub(r"[^A-Za-z0-9_]+", "-", folder.resolve().name).strip("-")[:100] or "experiment"
    path = folder / EXPERIMENT
    heading = f'name = "{name}"\nharness = "{HARNESS}"\n'
    path.write_text(heading + path.read_text(encoding="utf-8"), encoding="utf-8")
    return path
