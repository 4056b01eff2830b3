"""A repository's tests: which files they are, which bear on a change, and how they are run."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from shlex import join

from tthe.domains.repository.options import RepositoryOptions
from tthe.tasks.types import Task

RELATED_FILES = 3
PYTEST = "python3 -m pytest -rA -p no:cacheprovider {tests}"
# These two of SWE-bench's repositories have runners of their own.
COMMANDS = {
    "django/django": (
        "python tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 {modules}"
    ),
    "sympy/sympy": (
        "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning "
        "python bin/test -C --verbose {tests}"
    ),
}
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests|__tests__|src/test)/|^(?:test|testing|spec)/")
_TEST_NAME = re.compile(
    r"(?:^|/)(?:(?:unit)?test_[^/]+|tests|[^/]+(?:[._](?:test|spec)|Test))\.\w+$"
)
_DATA = re.compile(r"\.(?:json|png|jpe?g|csv|txt|md|rst|html|xml|pkl|ya?ml|toml|ini|cfg|snap)$")


def is_test(path: str) -> bool:
    """Also true of what only tests use, such as their data and configuration."""
    return bool(_TEST_FOLDER.search(path)) or is_runnable(path) or is_test_setup(path)


def is_runnable(path: str) -> bool:
    return bool(_TEST_NAME.search(path)) and not _DATA.search(path)


def is_test_setup(path: str) -> bool:
    return PurePosixPath(path).name in ("conftest.py", "pytest.ini", "sitecustomize.py")


def module_of(path: str) -> str:
    name = str(PurePosixPath(path).with_suffix("")).removesuffix("/__init__")
    return re.sub(r"^(?:src|lib)/", "", name).replace("/", ".")


def related(changed: Sequence[str], files: Sequence[str], users: Collection[str]) -> list[str]:
    """The test files most likely to exercise `changed`. `users` name a changed module.

    A word that a test's path shares with a changed path counts for more the rarer it is.
    """
    suffixes = {PurePosixPath(path).suffix for path in changed}
    words = {
        path: _words(path)
        for path in files
        if is_runnable(path) and PurePosixPath(path).suffix in suffixes
    }
    counts = Counter(word for found in words.values() for word in found)
    wanted = _words(" ".join(changed))
    names = _words(" ".join(PurePosixPath(path).stem for path in changed))

    def rarity(count: int) -> float:
        return math.log((len(words) + 1) / count)

    def score(path: str) -> float:
        shared = sum(
            rarity(counts[word]) * (1 + (word in names)) for word in sorted(words[path] & wanted)
        )
        used = rarity(len(words.keys() & users)) if path in users else 0
        return shared + used + 100 * (path in changed)

    ranked = sorted(words, key=lambda path: (-score(path), path))
    # Another top folder, such as examples, may hold a project whose set-up breaks the whole run.
    return sorted([path for path in ranked if _top(path) == _top(ranked[0])][:RELATED_FILES])


def _top(path: str) -> tuple[str, ...]:
    return PurePosixPath(path).parent.parts[:1]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z0-9]+", text.lower())}


@dataclass(frozen=True)
class Runner:
    template: str
    parser: str | None
    repo: str

    @classmethod
    def of(cls, task: Task, options: RepositoryOptions) -> "Runner":
        repo = task.fields.get("repo", "")
        return cls(options.test_command or COMMANDS.get(repo, PYTEST), options.log_parser, repo)

    @property
    def takes_files(self) -> bool:
        return "{tests}" in self.template or "{modules}" in self.template

    def command(self, paths: Sequence[str]) -> str:
        # Django's runner names modules from inside its tests folder.
        folder = "tests/" if self.repo == "django/django" else ""
        modules = [module_of(path.removeprefix(folder)) for path in paths]
        filled = {"{tests}": join(paths), "{modules}": join(modules)}
        return re.sub(r"\{tests\}|\{modules\}", lambda found: filled[found[0]], self.template)
