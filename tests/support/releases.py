"""Images for the reference SWE-bench instances, made from source releases and `tthe-base`.

No registry is needed: the host downloads each release and its packages, and the image copies them.
"""

import io
import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path
from shlex import join

from filelock import FileLock

from tthe.home import cache_folder
from tthe.util.concurrency import gather
from tthe.util.values import digest, sha256

DOWNLOAD_TOOLS = ["pip", "setuptools==68.2.2", "wheel", "flit_core<4", "mpmath==1.3.0"]
STEPS = """
ADD packages.tar /opt/packages/
COPY release.tar.gz /
RUN mkdir /testbed && cd /testbed \\
 && tar -xzf /release.tar.gz --strip-components=1 --no-same-owner && rm /release.tar.gz \\
 && ln -s python3 /usr/bin/python && echo __pycache__ >>.gitignore \\
 && git init -q && git add -A && git -c user.name=a -c user.email=a commit -qm release
ENV PYTHONPATH=/testbed:/testbed/src:/opt/packages
"""
# Django 3's records come from Python 3.6, whose unittest names a test by its docstring only when
# the first line of that is not blank.
OLD_NAMES = "RUN sed -i 's/doc.strip().split(/doc.split(/' /usr/lib/python3*/unittest/case.py"


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def instances(engine, data, ids=None, scripts=True):
    """The published records, with an image and with test names as that image prints them.

    `scripts` adds the `eval_script` and `log_parser` that current SWE-bench files carry.
    """
    recipes = json.loads((data / "recipes.json").read_text())["instances"]
    recipes = {recipe["instance_id"]: recipe for recipe in recipes}
    rows = [r for r in read_rows(data / "instances.jsonl") if not ids or r["instance_id"] in ids]
    return gather(lambda row: _instance(engine, row, recipes[row["instance_id"]], scripts), rows, 4)


def _instance(engine, row, recipe, scripts):
    with FileLock(cache_folder() / "locks" / "swebench-releases"):
        files = {"release.tar.gz": _release(recipe), "packages.tar": _packages(recipe["pip_deps"])}
    steps = STEPS + OLD_NAMES * recipe["sdist"].startswith("Django==3.")
    row = {**row, "image": engine.build("release", "tthe-base", steps, files)}
    for key in ("FAIL_TO_PASS", "PASS_TO_PASS"):
        names = [n for n in json.loads(row[key]) if n not in recipe["pass_to_pass_exclude"]]
        row[key] = json.dumps([_as_printed(name, recipe, scripts) for name in names])
    if scripts:
        runner = "django" if row["repo"] == "django/django" else "pytest"
        row["eval_script"] = _script(row, recipe)
        row |= {"log_parser": f"parse_log_{runner}", "eval_type": "pass_and_fail"}
    return row


def _as_printed(name, recipe, scripts):
    if scripts and recipe["instance_id"].startswith("sympy"):
        return f"{recipe['test_command'].split()[-1]}::{name}"
    # From Python 3.11 on, unittest repeats the method's name after the class's.
    return re.sub(r"^(\w+) \((?![\w.]+\.\1\))([\w.]+)\)$", r"\1 (\2.\1)", name)


def _script(row, recipe):
    touched = re.findall(r"^--- a/(.*)$", row["test_patch"], re.MULTILINE)
    return "\n".join(
        [
            "#!/bin/bash",
            "set -uxo pipefail",
            "cd /testbed",
            f"git checkout HEAD {join(touched)}",
            f"patch -p1 --batch --forward --fuzz=3 <<'END_OF_PATCH'\n{row['test_patch']}",
            "END_OF_PATCH",
            ": '>>>>> Start Test Output'",
            re.sub(r"^PYTHONPATH=\S+ ", "", recipe["test_command"]),
            ": '>>>>> End Test Output'",
        ]
    )


def _folder():
    return cache_folder() / "swebench-releases"


def _uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "-q", *map(str, arguments)], check=True)


def _release(recipe):
    path = _folder() / recipe["sdist_file"]
    if not path.exists():
        python = _folder() / "tools" / "bin" / "python"
        _uv("venv", "--allow-existing", "--python", sys.executable, python.parents[1])
        _uv("pip", "install", "--python", python, *DOWNLOAD_TOOLS)
        options = ["-q", "--no-deps", "--no-build-isolation", "--no-binary", ":all:"]
        download = [python, "-m", "pip", "download", *options, "-d", _folder(), recipe["sdist"]]
        subprocess.run(download, check=True)
    release = path.read_bytes()
    assert sha256(release) == recipe["sdist_sha256"], f"{path} is not the recipe's release"
    return release


def _packages(requirements):
    path = _folder() / f"{digest(requirements)[:16]}.tar"
    if not path.exists():
        target = Path(path).with_suffix("")
        options = ["--python", sys.executable, "--python-version", "3.11", "--compile-bytecode"]
        _uv("pip", "install", *options, "--target", target, *requirements)
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as tar:
            tar.add(target, ".")
        path.write_bytes(packed.getvalue())
    return path.read_bytes()
