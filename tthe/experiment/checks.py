"""A user's own Great Expectations suites."""

from tthe.experiment.section import Located, Section


class CheckSettings(Section):
    candidate: Located | None = None
    """A suite, in JSON or YAML, over a candidate's measurements. Failing it puts that one out."""
    commit: Located | None = None
    """A suite over the winner's answers to a batch. Failing it stops the run before the commit."""
