"""An experiment in service."""

from pydantic import Field

from tthe.experiment.section import Located, Section


class LiveSettings(Section):
    """For `tthe watch`. Unset, the folders are `inbox` and `outbox` beside the experiment file."""

    inbox: Located | None = None
    outbox: Located | None = None
    wait_seconds: float = Field(60, ge=0)
    """How long a task waits for its batch to fill."""
    settle_seconds: float = Field(2, ge=0)
    """How long a file must lie unchanged before it is read."""
    last_row_seconds: float = Field(60, ge=0)
    """The same for a CSV file's last row, if no line end shows that it is whole."""
