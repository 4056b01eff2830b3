"""The model for work in service, which evolution's budget must not stop."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from tthe.experiment import Experiment
from tthe.experiment.models import BudgetSettings
from tthe.home import Home
from tthe.models.gateway import Gateway, open_model


def in_service_settings(experiment: Experiment, tokens: int | None = None) -> Experiment:
    """An account of its own for each day, which holds `tokens` or else `live.daily_tokens`."""
    account = f"{experiment.name}/served/{datetime.now(UTC).date()}"
    cap = experiment.live.daily_tokens if tokens is None else tokens
    budget = BudgetSettings(tokens=cap).model_copy(update={"account": account})
    return experiment.model_copy(update={"budget": budget})


def open_unrecorded_model(experiment: Experiment, scratch: Path, tokens: int) -> Gateway:
    """Keeps no reply, so the disk does not fill and a second try is a second draw."""
    if experiment.model.provider != "replay":
        model = experiment.model.model_copy(update={"recording": None})
        experiment = experiment.model_copy(update={"model": model})
    notify = logging.getLogger("tthe").warning
    return open_model(in_service_settings(experiment, tokens), Home(scratch), None, notify)
