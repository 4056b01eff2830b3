"""An experiment in service."""

from pydantic import Field

from tthe.experiment.section import Located, Section


class LiveSettings(Section):
    """For `tthe watch`."""

    inbox: Located | None = None
    """Where task files arrive. Unset: `inbox`."""
    outbox: Located | None = None
    """Where answers appear. Unset: `outbox`."""
    daily_tokens: int = Field(20_000_000, ge=0)
    """What the inbox may use in a UTC day, apart from `[budget]`."""
    wait_seconds: float = Field(60, ge=0)
    """How long a task waits for its batch to fill."""
    settle_seconds: float = Field(2, ge=0)
    """How long a file must lie unchanged before it is read."""
    last_row_seconds: float = Field(60, ge=0)
    """The same for a CSV file's last row, if it has no line end."""
