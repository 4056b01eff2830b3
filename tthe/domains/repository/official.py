"""All that we take from the swebench package. Importing it takes seconds, so do so late."""

import os
import tempfile
from collections.abc import Mapping, Sequence

from tthe.domains.repository.suites import Runner
from tthe.errors import BadInput
from tthe.sandboxes.workspace import Completed
from tthe.util.values import Json, head_and_tail

# On import, the package would read a .env file into this process's environment.
os.environ.setdefault("PYTHON_DOTENV_DISABLED", "1")

from swebench.harness import constants, grading
from swebench.harness.log_parsers import PARSER_REGISTRY
from swebench.harness.log_parsers.python import MAP_REPO_TO_PARSER_PY
from swebench.harness.run_evaluation import GIT_APPLY_CMDS
from swebench.harness.utils import make_test_spec

APPLY_COMMANDS: Sequence[str] = GIT_APPLY_CMDS
PREFIX = "parse_log_"
LINE_CHARACTERS = 1000


def parser_name(runner: Runner) -> str:
    if runner.parser is None:
        usual = MAP_REPO_TO_PARSER_PY.get(runner.repo, PARSER_REGISTRY[f"{PREFIX}pytest"])
        return str(usual.__name__)
    # Django's runner prints what `unittest -v` does.
    return known_parser("django" if runner.parser == "unittest" else runner.parser)


def known_parser(name: str) -> str:
    full = PREFIX + name.removeprefix(PREFIX)
    if full not in PARSER_REGISTRY:
        known = ", ".join(sorted(key.removeprefix(PREFIX) for key in PARSER_REGISTRY))
        raise BadInput(f"Unknown log parser `{name}`. Use one of: unittest, {known}.")
    return full


def specification(parser: str, record: Mapping[str, Json]) -> Json:
    """The package's `TestSpec`, from as much of a SWE-bench record as there is."""
    blank = dict.fromkeys(("instance_id", "image", "repo", "version", "eval_script"), "")
    rules = {"FAIL_TO_PASS": [], "PASS_TO_PASS": [], "eval_type": "pass_and_fail"}
    return make_test_spec({**blank, **rules, **record, "log_parser": parser})


def passing(parser: str, output: str) -> set[str]:
    """The tests that passed, by a runner's output."""
    # Some parsers take cubic time in the length of a line.
    log = "\n".join(head_and_tail(line, LINE_CHARACTERS) for line in output.split("\n"))
    statuses = PARSER_REGISTRY[parser](log, specification(parser, {}))
    return {name for name in statuses if grading.test_passed(name, statuses)}


def as_log(run: Completed) -> str:
    """A test command's output, marked as an evaluation script would.

    The exit code comes first, since the package believes the first that it finds.
    """
    marks = constants.TEST_EXIT_CODE, constants.START_TEST_OUTPUT, constants.END_TEST_OUTPUT
    return "{}: {code}\n{}\n{text}\n{}\n".format(*marks, code=run.code, text=run.text)


def resolved(spec: Json, log: str) -> bool:
    # The package opens the file in the locale's encoding.
    with tempfile.NamedTemporaryFile("w", errors="replace") as file:
        file.write(log)
        file.flush()
        prediction = {"instance_id": spec.instance_id, "model_patch": ""}
        report = grading.get_eval_report(spec, prediction, file.name, include_tests_status=False)
    return bool(report[spec.instance_id]["resolved"])
