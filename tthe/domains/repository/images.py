"""Each task's images: the one that holds its repository, and the one that agents work in."""

from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from tthe.domains.repository.options import RepositoryOptions
from tthe.domains.repository.sources import packed
from tthe.errors import BadInput
from tthe.sandboxes.engine import Engine
from tthe.tasks.types import Task
from tthe.util.values import digest, sha256

DEFAULT_IMAGE = "python:3.12"
FREEZE = Path(__file__).with_name("freeze.sh")

_COPY = "RUN rm -rf /testbed\nADD source.tar /testbed/"
# An image that serves many tasks may stand at a commit that holds a task's fix.
_REWIND = """set -e
git -c safe.directory=/testbed reset -q --hard {}^{{commit}}
git -c safe.directory=/testbed clean -qfd
find . -name __pycache__ -prune -exec rm -rf {{}} +
"""


@dataclass(frozen=True)
class Recipe:
    """Tasks with equal recipes share their images."""

    base: str
    commit: str = ""

    @classmethod
    def of(cls, task: Task, options: RepositoryOptions) -> "Recipe":
        commit, own = task.fields.get("base_commit", ""), task.fields.get("image")
        if options.image and "{id}" in options.image:
            named = options.image.replace("{id}", task.id.lower())
            return cls(named, commit if options.repository else "")
        if options.repository or options.image:
            return cls(options.image or own or DEFAULT_IMAGE, commit)
        if not own and not (commit and task.fields.get("repo")):
            raise BadInput(
                f"Task {task.id} has no code to work on. Set `options.repository` to a folder, "
                "or `options.image` to an image that holds it in /testbed."
            )
        return cls(own or official_image(task.id))


def official_image(instance_id: str) -> str:
    return f"swebench/sweb.eval.x86_64.{instance_id.replace('__', '_1776_')}:latest".lower()


@dataclass(frozen=True)
class Source:
    image: str
    """With the repository as it came, history included. Only the grader may run it."""
    fingerprint: str


def build_source(
    engine: Engine, recipe: Recipe, options: RepositoryOptions, withheld: list[Path]
) -> Source:
    image = base = engine.image(recipe.base)
    source = b""
    if options.repository:
        source = packed(options.repository, recipe.commit, withheld)
        image = engine.build("repository", image, f"USER root\n{_COPY}", {"source.tar": source})
    elif recipe.commit:
        image = _run(engine, image, _REWIND.format(quote(recipe.commit)))
    if options.setup:
        image = _run(engine, image, f"set -e\n{options.setup}", network=True)
    return Source(image, digest(base, recipe.commit, sha256(source)))


def build_working(engine: Engine, source: Source) -> str:
    return _run(engine, source.image, FREEZE.read_text())


def _run(engine: Engine, image: str, script: str, network: bool = False) -> str:
    command = "mkdir -p /testbed && cd /testbed && bash /opt/tthe/step.sh && rm /opt/tthe/step.sh"
    steps = f'USER root\nCOPY step.sh /opt/tthe/\nRUN ["bash", "-c", "{command}"]'
    return engine.build("repository", image, steps, {"step.sh": script.encode()}, network)
