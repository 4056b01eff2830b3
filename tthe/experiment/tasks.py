"""Where the tasks come from."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from tthe.experiment.section import Located, Section, located_unless_url


class TaskSettings(Section):
    path: Located
    """A file of tasks or a log, or a folder of them."""
    databases: Annotated[str, AfterValidator(located_unless_url)] | None = None
    """For SQL: a database file, a folder of them, or a PostgreSQL URL."""
    ids: Located | None = None
    """A file that chooses tasks and orders them. Without it, all run in the file's order."""
    feedback: Located | None = None
    """A file or a folder of thumbs, comments and corrections."""
    labels: Located | None = None
    """A file or a folder of labels that arrive apart from their tasks. It may not exist yet."""
    columns: dict[str, str] = {}
    """Which column of the file holds `id`, `prompt`, `gold` and so on, where names do not say."""
    fields: list[str] = []
    """Further columns that the harness may read, as `task.fields`."""
    sheet: str | None = None
    """The sheet of a workbook. Without it, the one with known column names."""
    shuffle: bool = False
    """Shuffle by the experiment's `seed`. Tasks of one group stay side by side."""

    @property
    def original(self) -> "TaskSettings":
        """Those of the experiment's own task file."""
        return self

    def further(self, path: Path, ids: Path | None = None, sheet: str | None = None) -> "Further":
        chosen = {**vars(self), "path": path, "ids": ids, "sheet": sheet, "beside": self.original}
        return Further.model_construct(**chosen)


class Further(TaskSettings):
    """Of a file that arrives in the inbox, or that a command names."""

    beside: TaskSettings

    @property
    def original(self) -> TaskSettings:
        return self.beside
