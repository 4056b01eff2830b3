"""Checks on the endpoint's settings, made before they are stored: none may hold a key."""

import os
from urllib.parse import urlsplit

from tthe.errors import BadInput
from tthe.experiment.models import ModelSettings

KEY_LIKE_LENGTH = 32


def check_endpoint(settings: ModelSettings) -> None:
    if settings.api_key_env and not _names_a_variable(settings.api_key_env):
        raise BadInput("model.api_key_env must be the name of a variable, not the key itself.")
    if settings.base_url is not None and not _is_plain_address(settings.base_url):
        raise BadInput(
            "model.base_url must be an address such as http://127.0.0.1:8400, with no password"
            " or query in it. The key goes in the variable that model.api_key_env names."
        )


def _names_a_variable(name: str) -> bool:
    """Some providers' keys are valid names, but long ones with small letters."""
    usual = name.isupper() or len(name) < KEY_LIKE_LENGTH
    return name.isidentifier() and (usual or name in os.environ)


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and "@" not in parts.netloc and not parts.query
