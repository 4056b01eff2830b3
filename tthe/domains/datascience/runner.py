"""Running scripts and snippets, each in a fresh guest with its task's packages."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pydantic import BaseModel, Field

from tthe.domains.datascience.examples import PLOT, Example
from tthe.domains.datascience.libraries import program
from tthe.domains.executions import explained, for_prompt, fresh_guest, receive
from tthe.experiment import Section
from tthe.experiment.harness import EnvironmentSettings
from tthe.sandboxes.base import GuestEnded, Quota, Sandbox
from tthe.tasks.types import Task

RAN, FAILED, UNCHECKED = "ran", "failed", "cannot_be_checked"
OUTPUT_CHARS = 10_000


class DataScienceOptions(Section):
    run_seconds: float = Field(30, gt=0, le=3600)
    """CPU time per tool call."""
    test_seconds: float = Field(120, gt=0, le=3600)
    """CPU time per grade."""
    memory_mb: int = Field(2048, ge=64)
    """Per execution, beyond imports."""


@dataclass(frozen=True)
class Job:
    code: str
    setup: str = ""
    then: str = ""
    names: Sequence[str] = ()
    """The variables to describe afterwards."""
    plot: bool = False
    script: bool = False
    first_line: int = 1
    """Where in `code` the model's part begins."""

    @classmethod
    def on(cls, example: Example, snippet: str, then: str = "") -> "Job":
        code, setup = f"{example.opening}{snippet}\n", example.setup
        if example.call:
            code += f"result = {example.call}"
            # Where the example lacks the arguments, it is the setup that fails.
            setup += f"\n(lambda *_, **__: None)({example.call.partition('(')[2]}"
        return cls(
            code,
            setup,
            then,
            names=[name for name in example.outputs if name != PLOT],
            plot=PLOT in example.outputs,
            first_line=example.opening.count("\n") + 1,
        )


class Value(BaseModel):
    key: str | None
    """Equal for equal values. None where they cannot be compared."""
    kind: str
    text: str

    def __str__(self) -> str:
        return for_prompt(f"{self.kind}\n{self.text}", 1500)


class Result(BaseModel):
    error: str | None = None
    stage: str = "code"
    """Where the error arose: `setup` or `code`."""
    values: dict[str, Value] = {}
    output: str = ""


class _Reply(Result):
    token: str


class Check(BaseModel):
    status: str
    error: str | None = None
    missing: list[str] = []
    """Outputs that the snippet did not set."""
    values: dict[str, Value] = {}
    output: str = ""

    @property
    def keys(self) -> list[str | None]:
        """Empty unless every output can be compared."""
        keys = [value.key for value in self.values.values()]
        return keys if all(keys) else []


class Runner:
    def __init__(
        self, sandbox: Sandbox, settings: EnvironmentSettings, options: DataScienceOptions
    ) -> None:
        self._sandbox, self._settings, self._options = sandbox, settings, options

    def run(self, task: Task, job: Job, seconds: float | None = None) -> Result:
        """There is no error only if the job got to its end, and sent back this run's token."""
        seconds, token = seconds or self._options.run_seconds, secrets.token_hex(16)
        quota = Quota(self._options.memory_mb, seconds)
        with fresh_guest(self._sandbox, program(task, self._settings), quota) as guest:
            guest.send({**asdict(job), "token": token})
            try:
                reply = receive(guest, _Reply, seconds)
                if reply.token != token:
                    raise GuestEnded("protocol")
            except GuestEnded as ended:
                # How much of a flood was printed before the end varies.
                output = for_prompt(guest.output()[:OUTPUT_CHARS], OUTPUT_CHARS)
                return Result(error=explained(ended), output=output)
            output = for_prompt(guest.output(), OUTPUT_CHARS)
        error = for_prompt(reply.error) if reply.error else None
        return Result(error=error, stage=reply.stage, values=reply.values, output=output)

    def check(self, task: Task, snippet: str, then: str = "") -> Check:
        """The snippet on the example in the prompt."""
        example = Example.of(task)
        result = self.run(task, Job.on(example, snippet, then))
        if result.error and result.stage == "setup":
            error = f"The prompt gives no example that runs: {result.error}"
            return Check(status=UNCHECKED, error=error)
        if result.error:
            return Check(status=FAILED, error=result.error, output=result.output)
        missing = [name for name in example.outputs if name not in result.values]
        return Check(
            status=FAILED if missing else RAN,
            error=f"The snippet leaves no `{'`, `'.join(missing)}`." if missing else None,
            missing=missing,
            values=result.values,
            output=result.output,
        )
