"""A user's agent as a `Harness`: which files enter it, and which of them proposers may change."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment.harness import AgentSettings
from tthe.harness.agent_code import module_file, module_files
from tthe.harness.files import EXAMPLES, NEAREST, PROVENANCE, Harness
from tthe.harness.private import NEVER, Private, refuse_keys
from tthe.harness.requirements import read_requirements
from tthe.tasks.formats import packed_text
from tthe.util.templates import render
from tthe.util.text_files import read_text

MOST_FILES = 2000
MOST_MB = 200
TEXT_BYTES = 256 * 2**10
"""A larger file is data, unless it is Python."""
PLACEHOLDERS = (".gitkeep", ".keep")
"""Empty files that keep a folder, such as one for logs, which the agent expects to find."""

Ignores = list[tuple[Path, GitIgnoreSpec]]


def read_agent(experiment: Experiment, folder: Path | None = None) -> Harness:
    """The agent in `folder`, or else in `[agent] path`."""
    agent = settings_of(experiment)
    folder = (folder or agent.path).resolve()
    texts = {name: text for name, text in _contents(experiment, folder) if text is not None}
    for name, text in texts.items():
        refuse_keys(folder / name, text)
    module = agent.entry.partition(":")[0]
    if not module_file(module, texts):
        raise BadInput(
            f"{folder} has no module `{module}`, or it is among the files that are left out. "
            "Check `path` and `entry` under [agent]."
        )
    requirements = read_requirements(folder, agent.requirements)
    return Harness(texts, "\n".join(requirements))


def data_files(experiment: Experiment, folder: Path | None = None) -> dict[str, Path]:
    """Binary and large files. The agent gets copies of them, and a `Harness` does not hold them."""
    folder = folder.resolve() if folder else settings_of(experiment).path
    return {name: folder / name for name, text in _contents(experiment, folder) if text is None}


def may_edit(experiment: Experiment, name: str) -> bool:
    """Whether a proposer may change or add this file."""
    agent, path = settings_of(experiment), PurePosixPath(name)
    is_plain = str(path) == name and name.isprintable() and not path.is_absolute()
    if not is_plain or "\\" in name or NEVER.match_file(name):
        return False
    place = examples_place(experiment)
    fixed = {EXAMPLES, NEAREST, place + EXAMPLES, place + NEAREST, *host_files(experiment)}
    if name in (*fixed, agent.requirements, "setup.py"):
        return False
    if path.match("*requirements*.txt") or path.name == "pyproject.toml":
        return False
    # A new module outside `src` could be imported in a run, and not once the agent is installed.
    is_outside = place and path.suffix == ".py" and path.parts[0] != "src"
    if is_outside and not os.path.isfile(agent.path / name):  # noqa: PTH113
        return False
    return GitIgnoreSpec.from_lines(agent.editable).match_file(name)


def examples_place(experiment: Experiment) -> str:
    """The prefix of `nearest.py` and the examples: beside an entry under `src`, or else none."""
    if not (agent := experiment.agent):
        return ""
    module = agent.entry.partition(":")[0]
    file = next((name for name in module_files(module) if (agent.path / name).is_file()), "")
    is_under_src = file.startswith(f"src/{module.replace('.', '/')}")
    return f"{PurePosixPath(file).parent}/" if is_under_src else ""


def nearest_module(experiment: Experiment) -> str:
    return examples_place(experiment).removeprefix("src/").replace("/", ".") + "nearest"


def host_files(experiment: Experiment) -> list[str]:
    """Files that run on the host as the user wrote them, so that no edit of them would be tried."""
    folder = experiment.agent.path if experiment.agent else experiment.folder
    words = [
        word for tools in experiment.tools.values() for word in tools.command + tools.functions
    ]
    stems = [word.partition(":")[0].replace(".", "/") for word in words]
    endings = (".py", "/__init__.py", "/__main__.py")
    modules = [f"{root}{stem}{end}" for stem in stems for root in ("", "src/") for end in endings]
    paths = {Path(os.path.normpath(folder / name)) for name in words + modules}
    inside = [path for path in paths if path.is_relative_to(folder) and os.path.isfile(path)]  # noqa: PTH113
    return sorted(path.relative_to(folder).as_posix() for path in inside)


def agent_guide(experiment: Experiment) -> str:
    """Tells proposers how the agent is run."""
    agent, fixed = settings_of(experiment), host_files(experiment)
    where = {"place": examples_place(experiment), "nearest": nearest_module(experiment)}
    return render(
        "harness/agent_guide.md", agent=agent, fixed=fixed, limits=experiment.limits, **where
    )


def settings_of(experiment: Experiment) -> AgentSettings:
    if experiment.agent is None:
        raise BadInput(f"Experiment `{experiment.name}` has no [agent].")
    return experiment.agent


def _contents(experiment: Experiment, folder: Path) -> Iterator[tuple[str, str | None]]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Check `path` under [agent].")
    exclude = GitIgnoreSpec.from_lines(settings_of(experiment).exclude)
    size, examples = 0, examples_place(experiment) + EXAMPLES
    try:
        private = Private(experiment, folder)
        files = _walk(folder, [(folder, exclude), *_ignores_above(folder)], private)
        for count, file in enumerate(files, start=1):
            size += file.stat().st_size
            if count > MOST_FILES or size > MOST_MB * 2**20:
                raise BadInput(
                    f"{folder} has more than {MOST_FILES:,} files or {MOST_MB} MB, counting up to "
                    f"{file}. Name what the agent does not need in `exclude` under [agent]."
                )
            name, text = file.relative_to(folder).as_posix(), _text(file)
            # Evolution's own examples hold the judge's answers, and each solve gets only others'.
            is_exported = name == examples and '"task_id"' in (text or "")
            is_asked_for = exclude.check_file(name).include is False or is_exported
            if is_asked_for or not private.may_hold_labels(text or _beginning(file)):
                yield name, text
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None


def _walk(folder: Path, ignores: Ignores, private: Private) -> Iterator[Path]:
    """`ignores` are in order of precedence. Links are skipped, since they may lead anywhere."""
    ignores = [ignores[0], *_ignores_in(folder), *ignores[1:]]
    for path in sorted(folder.iterdir()):
        is_plain = not path.is_symlink() and (path.is_file() or path.is_dir())
        if is_plain and not _is_ignored(path, ignores) and path not in private:
            yield from _walk(path, ignores, private) if path.is_dir() else [path]


def _ignores_in(folder: Path) -> Ignores:
    if not (own := folder / ".gitignore").is_file():
        return []
    return [(folder, GitIgnoreSpec.from_lines(read_text(own).splitlines()))]


def _ignores_above(folder: Path) -> Ignores:
    """Those of the repository around it. They say nothing of an export, or of an ignored folder."""
    root = next((top for top in (folder, *folder.parents) if (top / ".git").exists()), folder)
    tops = (top for top in folder.parents if top.is_relative_to(root))
    ignores = [found for top in tops for found in _ignores_in(top)]
    return [] if (folder / PROVENANCE).exists() or _is_ignored(folder, ignores) else ignores


def _is_ignored(path: Path, ignores: Ignores) -> bool:
    slash = "/" * path.is_dir()
    is_placeholder = path.name in PLACEHOLDERS and path.is_file() and not path.stat().st_size
    if NEVER.match_file(path.name.lower() + slash) and not is_placeholder:
        return True
    verdicts = (spec.check_file(f"{path.relative_to(top)}{slash}").include for top, spec in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _beginning(file: Path) -> str:
    size = 8 * TEXT_BYTES
    with file.open("rb") as content:
        return packed_text(file, size) or content.read(size).decode(errors="ignore")


def _text(file: Path) -> str | None:
    """Exactly as it is, so that an export changes no file that evolution left alone."""
    if file.suffix != ".py" and file.name != EXAMPLES and file.stat().st_size > TEXT_BYTES:
        return None
    try:
        text = file.read_bytes().decode()
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text
