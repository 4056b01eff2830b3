"""A task's repository in a workspace: running commands in it, and patches in and out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from shlex import join

from tthe.domains.repository.steady import steady
from tthe.sandboxes.workspace import Completed, Workspace, WorkspaceError
from tthe.util.values import head_and_tail, well_formed

FOLDER = "/testbed"
SHOWN_CHARACTERS = 10_000
GIT_SECONDS = 300
PATCH_FILE = "/dev/shm/patch.diff"

# The agent may have committed, or changed .git or ~/.gitconfig, so a diff starts from the image's.
_DIFF = f"""set -e
export HOME=/nonexistent GIT_WORK_TREE={FOLDER} GIT_DIR=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$GIT_DIR"' EXIT
cp -r /opt/tthe/git/. "$GIT_DIR"
git add -A --ignore-errors 2>/dev/null || git add -u
echo '{{}}' >"$GIT_DIR/info/attributes"
git diff --cached --binary --no-renames --no-ext-diff --no-color HEAD"""


@dataclass(frozen=True)
class Result:
    """A command's result as agents see it."""

    output: str
    exit_code: int
    error: str | None = None


@dataclass(frozen=True)
class Checkout:
    workspace: Workspace

    def run(self, command: str, seconds: float, stdin: bytes = b"") -> Completed:
        opening = "exec 2>&1; . /opt/tthe/environment 2>/dev/null"
        return self.workspace.exec(f"{opening}; {well_formed(command)}", seconds, stdin, FOLDER)

    def shown(self, command: str, seconds: float) -> Result:
        try:
            done = self.run(command, seconds)
        except WorkspaceError as error:
            return Result("", 2, str(error))
        errors = {
            "timeout": "The command was ended: it passed its time limit.",
            "output_limit": "The command was ended: it printed too much.",
        }
        return Result(readable(done.text), done.code, errors.get(done.ending))

    def git(self, *arguments: str) -> list[str]:
        """The paths that a git command prints under `-z`."""
        done = self.workspace.exec(join(["git", *arguments]), GIT_SECONDS, folder=FOLDER)
        return [path for path in done.stdout.decode(errors="replace").split("\0") if path]

    def apply(self, patch: str) -> str | None:
        """Tries what the official harness tries, in its order. Returns why none of it worked."""
        from tthe.domains.repository.official import APPLY_COMMANDS

        # Unlike the official harness, an attempt undoes nothing that was applied before it.
        undo = "git read-tree --reset -u $before; git clean -qfd"
        attempts = [
            f"{{ {command} {PATCH_FILE} || {{ {undo}; false; }}; }}" for command in APPLY_COMMANDS
        ]
        script = f"""cat >{PATCH_FILE}
git apply {PATCH_FILE} && exit
exec >/dev/null 2>&1
git add -A; before=$(git write-tree)
{" || ".join(attempts)} || git apply --check --reverse {PATCH_FILE}"""
        done = self.run(script, GIT_SECONDS, well_formed(patch).encode())
        return None if done.ok else head_and_tail(done.text.strip(), 500) or done.ending

    def restore(self, paths: Sequence[str]) -> None:
        """Put these files back as they were at the start, removing those that are new."""
        script = """while IFS= read -r -d '' path; do
rm -rf -- "$path"; git --literal-pathspecs checkout -q HEAD -- "$path"; done"""
        self.run(script, GIT_SECONDS, "".join(f"{path}\0" for path in paths).encode())

    def diff(self) -> str:
        """All that differs from the start. Raises `WorkspaceError`."""
        parts = self._diff("")
        if all(map(_is_text, parts)):
            return b"".join(parts).decode()
        # A file in another encoding survives in an answer, which is text, only as a binary patch.
        binary = self._diff("* -diff")
        chosen = (
            part if _is_text(part) else other for part, other in zip(parts, binary, strict=False)
        )
        return b"".join(chosen).decode(errors="replace")

    def _diff(self, attributes: str) -> list[bytes]:
        done = self.workspace.exec(_DIFF.format(attributes), GIT_SECONDS, folder=FOLDER)
        if done.ending == "output_limit":
            raise WorkspaceError("the changes are too large")
        if not done.ok:
            raise WorkspaceError("git could not read the changes")
        return re.split(rb"(?m)^(?=diff --git )", done.stdout)


def readable(output: str, limit: int = SHOWN_CHARACTERS) -> str:
    """The count of what is left out is taken after durations have gone, unless it is huge."""
    return head_and_tail(steady(head_and_tail(output, 2**20)), limit)


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
