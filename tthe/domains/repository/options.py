"""The `[options]` of a repository experiment."""

from pydantic import Field

from tthe.experiment import Located, Section


class RepositoryOptions(Section):
    repository: Located | None = None
    """A git clone or a plain folder. Without one, the image holds the code in /testbed."""
    image: str | None = None
    """`{id}` stands for the task's id, which makes it one image per task."""
    setup: str = ""
    """A bash script that runs once in /testbed, as root and with a network, to build the image."""
    test_command: str | None = None
    """`{tests}` stands for test files, and `{modules}` for their dotted names."""
    log_parser: str | None = None
    """`unittest`, or one of the swebench package's parsers, such as `pytest` or `gotest`."""
    root: bool = False
    """Runs commands as root on a writable file system, for tools that cannot do without."""
    memory_mb: int = Field(4096, ge=128)
    """Per container."""
    workspaces: int = Field(8, ge=1, le=128)
    """How many solves run at once."""
    command_seconds: float = Field(120, gt=0)
    """Time per command."""
    test_seconds: float = Field(300, gt=0)
    """Time for existing tests."""
    grade_seconds: float = Field(1800, gt=0)
    """Time per grade."""
