"""One solve: the harness's shell, and the answer that its work amounts to."""

from dataclasses import dataclass

from tthe.domains.repository.answers import Answer, file_diffs
from tthe.domains.repository.checkout import Checkout, Result
from tthe.sandboxes.workspace import WorkspaceError
from tthe.util.values import head_and_tail

REPRODUCTION = "/tmp/reproduce.sh"
REPRODUCTION_BYTES = 20_000
NEW_FILE_CHARACTERS = 200_000
PATCH_CHARACTERS = 1_000_000
NO_PATCH = "No patch: "


@dataclass
class Shell:
    checkout: Checkout
    seconds: float
    used: bool = False

    def exec(self, command: str, seconds: float | None = None) -> Result:
        """Run a bash command in the repository. Gives `output`, `exit_code` and `error`."""
        self.used = True
        allowed = seconds if seconds and 0 < seconds < self.seconds else self.seconds
        return self.checkout.shown(command, allowed)

    def finish(self, returned: str) -> str:
        self.checkout.workspace.kill_all()
        try:
            files = file_diffs(self.checkout.diff())
        except WorkspaceError as error:
            return _empty(f"{error}.", returned)
        # A log or a database that a command left behind should not cost the fix.
        bulky = [file for file in files if file.is_new and len(file.text) > NEW_FILE_CHARACTERS]
        patch = "".join(file.text for file in files if file not in bulky)
        if len(patch) > PATCH_CHARACTERS or (bulky and not patch):
            return _empty("the changes are too large.", returned)
        if not patch:
            return _empty(self._why_unchanged(returned), returned)
        notes = [f"Left out for its size: {file.path}" for file in bulky]
        return str(Answer(patch, self._reproduction(), notes))

    def _why_unchanged(self, returned: str) -> str:
        if "\n@@ " in returned:
            return "the harness returned a diff as text, but only changes to the files count."
        if not self.used:
            return "the harness ran no command."
        return "the harness ran commands, but left every file as it was, ignored files aside."

    def _reproduction(self) -> str:
        try:
            script = self.checkout.workspace.read(REPRODUCTION, REPRODUCTION_BYTES)
        except WorkspaceError:
            return ""
        return script.decode(errors="replace").strip()


def _empty(reason: str, returned: str) -> str:
    last_words = [f"It returned: {head_and_tail(returned, 300)}"] if returned.strip() else []
    return str(Answer("", notes=[NO_PATCH + reason, *last_words]))
