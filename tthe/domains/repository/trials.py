"""Trying a patch without labels: whether it applies, what it breaks and what it fixes."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.domains.python_code import UNREADABLE, without_comments
from tthe.domains.repository.answers import Answer, FileDiff, file_diffs
from tthe.domains.repository.checkout import FOLDER, Checkout, Result, readable
from tthe.domains.repository.official import parser_name, passing
from tthe.domains.repository.signals import Regressions, Report
from tthe.domains.repository.solving import REPRODUCTION
from tthe.domains.repository.suites import Runner, is_test, is_test_setup, module_of, related
from tthe.domains.repository.workshop import Workshop
from tthe.sandboxes.workspace import Completed, WorkspaceError
from tthe.tasks.types import Task
from tthe.util.values import digest

PARSED_FILES = 20
PARSED_BYTES = 2**20
LISTED = 20


@dataclass(frozen=True)
class Trials:
    workshop: Workshop
    task: Task

    def report(self, answer: Answer) -> Report:
        options = self.workshop.options
        runner = Runner.of(self.task, options)
        with self.workshop.checkout(self.task) as checkout:
            if refusal := checkout.apply(answer.patch):
                return Report(refusal=refusal)
            try:
                files = file_diffs(checkout.diff())
            except WorkspaceError as error:
                return Report(refusal=str(error))
            if not files:
                return Report(refusal="it changes no file")
            support = _support(files, answer.reproduction)
            code = [file for file in files if file not in support] or files
            effect = _effect(checkout, code)
            # Edits to tests must not hide what the patch breaks.
            checkout.restore([file.path for file in support if not is_test_setup(file.path)])
            command = _test_command(checkout, runner, [file.path for file in code])
            after = checkout.run(command, options.test_seconds) if command else None
        tests = [file for file in files if is_test(file.path)]
        altered = [file.path for file in tests if file.count("-") or is_test_setup(file.path)]
        return Report(
            effect=effect,
            files=[f"{f.path} (+{f.count('+')} -{f.count('-')})" for f in files[:LISTED]],
            added_tests=[file.path for file in tests if file.path not in altered][:LISTED],
            altered_tests=altered[:LISTED],
            regressions=self._regressions(runner, command, after) if after else None,
            before=self.reproduce(answer, "") if answer.reproduction else None,
            after=self.reproduce(answer, answer.patch) if answer.reproduction else None,
        )

    def _regressions(self, runner: Runner, command: str, after: Completed) -> Regressions:
        parser = parser_name(runner)

        def unpatched() -> tuple[set[str], str]:
            with self.workshop.checkout(self.task) as checkout:
                done = checkout.run(command, self.workshop.options.test_seconds)
            # How far a run got before it was ended is a matter of chance.
            return passing(parser, done.text) if done.ending == "exited" else set(), _tail(done)

        image = self.workshop.working_image(self.task)
        before, output = self.workshop.once((image, command), unpatched)
        still = passing(parser, after.text) if after.ending == "exited" else set()
        broken = sorted(before - still)
        return Regressions(
            command=command,
            passed_before=len(before),
            broken=len(broken),
            names=[name[:200] for name in broken[:LISTED]],
            output=output if not before else "" if still else _tail(after),
        )

    def reproduce(self, author: Answer, patch: str) -> Result:
        """Run `author`'s reproduction, with the test files that it brought, on any patch."""
        support = _support(file_diffs(author.patch), author.reproduction)
        return self.run(f"bash {REPRODUCTION}", patch, support, author.reproduction)

    def run(
        self, command: str, patch: str, support: Sequence[FileDiff] = (), script: str = ""
    ) -> Result:
        with self.workshop.checkout(self.task) as checkout:
            refusal = checkout.apply(patch) if patch else None
            if support and not refusal:
                checkout.restore([file.path for file in support])
                refusal = checkout.apply("".join(file.text for file in support))
            if refusal:
                return Result(refusal, 2, "The patch does not apply.")
            if script:
                checkout.workspace.write(REPRODUCTION, f"{script}\n".encode(errors="replace"))
            return checkout.shown(command, self.workshop.options.command_seconds)


def _support(files: Sequence[FileDiff], reproduction: str) -> list[FileDiff]:
    """What is no part of the fix: tests, and new files that the reproduction names."""
    return [f for f in files if is_test(f.path) or (f.is_new and f.path in reproduction)]


def _test_command(checkout: Checkout, runner: Runner, changed: Sequence[str]) -> str:
    if not runner.takes_files:
        return runner.command([])
    modules = [f"-e{module_of(path)}" for path in changed[:PARSED_FILES]]
    users = set(checkout.git("grep", "-zlwF", *modules))
    chosen = related(changed, checkout.git("ls-tree", "-rz", "--name-only", "HEAD"), users)
    return runner.command(chosen) if chosen else ""


def _tail(done: Completed) -> str:
    return readable(done.text, 600) if done.ending == "exited" else f"Ended by: {done.ending}."


def _effect(checkout: Checkout, files: Sequence[FileDiff]) -> str:
    parsed = [f for f in files if f.path.endswith(".py") and not f.is_deleted][:PARSED_FILES]
    return digest([(f.path, (f in parsed and _syntax(checkout, f.path)) or f.text) for f in files])


def _syntax(checkout: Checkout, path: str) -> str | None:
    """A Python file without its layout, comments and docstrings. It is parsed, never run."""
    try:
        source = checkout.workspace.read(f"{FOLDER}/{path}", PARSED_BYTES).decode()
    except (WorkspaceError, UnicodeDecodeError):
        return None
    return None if (code := without_comments(source)) == UNREADABLE else code
