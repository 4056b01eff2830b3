"""The repository domain: an issue in, a diff out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from tthe.domains.base import Domain, Function, Toolbox
from tthe.domains.evidence import Outcome, Signal, numbered
from tthe.domains.places import withheld
from tthe.domains.repository.answers import Answer, without_comments
from tthe.domains.repository.checkout import SHOWN_CHARACTERS, Result
from tthe.domains.repository.options import RepositoryOptions
from tthe.domains.repository.records import COLUMNS, SWE_BENCH, issue_task
from tthe.domains.repository.signals import command_health, no_patch, outcome_of, signals_of
from tthe.domains.repository.solving import REPRODUCTION, Shell
from tthe.domains.repository.suites import Runner
from tthe.domains.repository.workshop import Workshop
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.types import Record, Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.values import Json, head_and_tail

if TYPE_CHECKING:
    from tthe.domains.repository.trials import Trials

PROMPTS = "domains/repository/prompts"
PRESENTED_CHARACTERS = 20_000
BUILDS = 4


class RepositoryDomain(Domain):
    Options = RepositoryOptions
    defaults: ClassVar[Mapping[str, Any]] = {
        "limits": {"solve_seconds": 1800, "model_calls": 60, "tokens": 2_000_000},
    }
    layouts = (SWE_BENCH,)
    columns = COLUMNS
    grader = "tthe.domains.repository.grader:RepositoryGrader"
    costly_review = True
    example = Path(__file__).with_name("example")
    seed_harness = Path(__file__).with_name("seed.py").read_text()

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        self.options = RepositoryOptions.model_validate(experiment.options)
        self.workshop = Workshop(self.options, withheld(experiment))

    def close(self) -> None:
        self.workshop.close()

    def task(self, record: Record) -> Task:
        return issue_task(record, self.experiment.tasks.fields)

    def prepare(self, tasks: Sequence[Task]) -> None:
        self.workshop.engine()
        from tthe.domains.repository.official import parser_name

        for task in tasks:
            parser_name(Runner.of(task, self.options))
        gather(self.workshop.working_image, tasks, BUILDS)

    def fingerprint(self, task: Task) -> Json:
        return self.workshop.source(task).fingerprint

    @contextmanager
    def toolbox(self, task: Task) -> Iterator[Toolbox]:
        with self.workshop.checkout(task, solving=True) as checkout:
            shell = Shell(checkout, self.options.command_seconds)
            yield Toolbox([shell.exec], shell.finish)

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        return [("exec", {"command": "echo line >>sample && wc -l sample && git log --oneline"})]

    def guide(self, task: Task) -> str:
        return render(
            f"{PROMPTS}/guide.md",
            options=self.options,
            characters=SHOWN_CHARACTERS,
            reproduction=REPRODUCTION,
        )

    def present(self, answer: str) -> str:
        return head_and_tail(without_comments(Answer.parse(answer).patch), PRESENTED_CHARACTERS)

    def outcome(self, task: Task, answer: str) -> Outcome:
        parsed = Answer.parse(answer)
        return outcome_of(self._trials(task).report(parsed)) if parsed.patch else no_patch(parsed)

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        return signals_of(outcome)

    def trace_signals(self, task: Task, answer: str, events: Sequence[Json]) -> Sequence[Signal]:
        return [command_health(events)]

    def describe(self, task: Task, answer: str) -> str:
        return render(f"{PROMPTS}/describe.md", patch=answer)

    def background(self, task: Task) -> str:
        command = Runner.of(task, self.options).template
        return render(f"{PROMPTS}/background.md", test_command=command)

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        def shown(number: int) -> Answer:
            return Answer.parse(numbered(answers, number) if number else "")

        def run_command(command: str, answer: int = 0) -> Result:
            """Run a bash command in a fresh copy of the repository, with an answer's patch
            applied. Answer 0 is the unpatched code. Nothing is kept between calls."""
            return self._trials(task).run(command, shown(answer).patch)

        def run_reproduction(written_by: int, on_answer: int) -> Json:
            """Run the reproduction that came with one answer on another's patch (0: unpatched).
            Exit code 0 says that its author would call the issue fixed. The author may be wrong."""
            author, patch = shown(written_by), shown(on_answer).patch
            if not author.reproduction:
                return {"error": f"Answer {written_by} came with no reproduction."}
            return vars(self._trials(task).reproduce(author, patch))

        return [run_command, run_reproduction]

    def _trials(self, task: Task) -> "Trials":
        # This says what is missing, before the import can fail for it.
        self.workshop.engine()
        from tthe.domains.repository.trials import Trials

        return Trials(self.workshop, task)
