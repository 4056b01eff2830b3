"""Where the tasks come from."""

from typing import Annotated

from pydantic import AfterValidator

from tthe.experiment.section import Located, Section, located_unless_url


class TaskSettings(Section):
    path: Located
    databases: Annotated[str, AfterValidator(located_unless_url)] | None = None
    ids: Located | None = None
    labels: Located | None = None
    """A file or a folder of labels that arrive apart from their tasks. It may not exist yet."""
    columns: dict[str, str] = {}
    """Which column of the file holds `id`, `prompt`, `gold` and so on, where names do not say."""
    fields: list[str] = []
    """Further columns that the harness may read, as `task.fields`."""
    sheet: str | None = None
    shuffle: bool = False
