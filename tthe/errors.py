"""Every way in which a command stops early, with its exit code."""


class TtheError(Exception):
    """A failure whose message is all that the user needs: it is shown without a traceback."""

    exit_code = 2


class CheckFailed(TtheError):
    """A gate or an audit found something wrong."""

    exit_code = 1


class BadInput(TtheError):
    """A file, a setting or the set-up is wrong. The message names the cause and the fix."""

    exit_code = 2


class Stopped(TtheError):
    """The run stopped with nothing lost, and the same command resumes it."""

    exit_code = 3


class Outage(Stopped):
    """The endpoint, the sandbox or the disk failed. Never recorded as a wrong answer."""


class BudgetSpent(Stopped):
    """The next model call would exceed the experiment's budget."""
