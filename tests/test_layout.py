"""A ZIP, or a clone without symbolic links, has text files where the links are."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LINKED = ("assets", "expectations", "pipelines", "sandboxes")


def test_the_top_level_folders_import_without_their_links(tmp_path):
    compiled = shutil.ignore_patterns("__pycache__")  # Other tests' imports are writing there.
    for name in ("tthe", *LINKED):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=compiled)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for name in LINKED:
        (tmp_path / "tthe" / name).unlink()
        (tmp_path / "tthe" / name).write_text(f"../{name}")
    program = "import tthe.sandboxes.base as module; print(module.__file__)"
    variables = {**os.environ, "PYTHONPATH": str(tmp_path)}
    found = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=variables)
    assert found.decode().strip() == str(tmp_path / "sandboxes" / "base.py")
