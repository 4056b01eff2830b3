"""One model at one address, as a role uses it."""

import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from tthe.errors import BadInput
from tthe.experiment.models import Api, PriceSettings

KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
}
"""Bedrock and Vertex use their cloud's own credentials."""

ADDRESS_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "azure": "AZURE_OPENAI_ENDPOINT",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL",
    "vertex": "ANTHROPIC_VERTEX_BASE_URL",
}
OWN_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}

KEY_LIKE_LENGTH = 32
SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)


@dataclass(frozen=True)
class Endpoint:
    """The fields are those of `[model]`, with inheritance and defaults applied."""

    table: str
    """The last table with a say in it, such as `model.teacher`. Messages name it."""
    provider: str
    name: str
    base_url: str | None
    api_key_env: str | None
    """None where no key is meant for this address."""
    api: Api | None
    region: str | None
    project: str | None
    headers: dict[str, str]
    concurrency: int
    limited_by: str
    """The table whose `concurrency` this is. Roles at one address that share it count together."""
    retry_seconds: float
    max_tokens: int
    extra_body: dict[str, Any]
    prices: PriceSettings | None
    is_usual: bool = True
    """Whether what the provider's SDK finds in the environment is meant for this address."""

    @property
    def url(self) -> str:
        return url_of(self.provider, self.base_url)

    @property
    def address(self) -> str:
        return address_of(self.provider, self.base_url)

    def check(self) -> None:
        """Settings are stored, so none may hold a key."""
        if self.api_key_env and not _names_a_variable(self.api_key_env):
            raise BadInput(
                f"{self.table}.api_key_env must be the name of a variable, not the key itself."
            )
        if self.base_url is not None and not _is_plain_address(self.base_url):
            raise BadInput(
                f"{self.table}.base_url must be an address such as http://127.0.0.1:8400, with no"
                " password in it and no query but api-version. The key goes in the variable that"
                f" {self.table}.api_key_env names."
            )
        for header, value in self.headers.items():
            if SECRET_HEADER.search(header) and "$" not in value:
                raise BadInput(
                    f"{self.table}.headers.{header} looks secret, and settings are stored. Put it"
                    " in a variable, and write $NAME in its place."
                )


def url_of(provider: str, base_url: str | None) -> str:
    """Empty where the SDK builds it from a region."""
    given = base_url or os.environ.get(ADDRESS_VARIABLES.get(provider, ""))
    return given or OWN_URLS.get(provider, "")


def address_of(provider: str, base_url: str | None) -> str:
    """One spelling of where requests go."""
    return f"{provider} {url_of(provider, base_url).partition('?')[0].rstrip('/')}".strip()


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
    asked = {name for name, _ in parse_qsl(parts.query, keep_blank_values=True)}
    return reachable and "@" not in parts.netloc and asked <= {"api-version"}
