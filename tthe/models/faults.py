"""What an endpoint's error means: wait, blame the request, or stop."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from tthe.errors import BadInput, Outage
from tthe.models.endpoint import KEY_VARIABLES, Endpoint
from tthe.models.types import Reply, Stop
from tthe.util.values import Json


class Fault(Exception):
    """One attempt failed. The message holds no key."""


class Transient(Fault):
    """The same request may succeed later."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Crowded(Transient):
    """A rate limit or an overload, which fewer requests at a time may relieve."""


class Empty(Transient):
    """A reply that ended normally with nothing in it. It was paid for."""

    def __init__(self, reply: Reply) -> None:
        super().__init__("an empty reply")
        self.reply = reply


class Refused(Fault):
    """The endpoint will not take this request, because of the request or of our settings."""

    def __init__(self, message: str, stop: Stop = "rejected") -> None:
        super().__init__(message)
        self.stop = stop


class TooLarge(Outage):
    """One request is more than the account may send in a minute."""


class InStream(Exception):
    """An error that an SDK passes on as an ordinary event."""

    def __init__(self, body: Json) -> None:
        self.body = body


# Servers agree on neither the status nor the code of these errors, so their words decide.
NO_CREDIT = re.compile(
    r"credit balance is too low|insufficient[_ ](quota|balance|credit)|billing_(error|hard_limit)"
    r"|credit_balance_exhausted",
    re.IGNORECASE,
)
# A 400 may quote the request, so there only Anthropic's own sentence counts.
SPEND_LIMIT = re.compile(
    r"reached your specified .*usage limits|^HTTP 4(02|03|29).*(spend(ing)?|usage)[_ ]limit"
    r"|_spend_limit_|^HTTP 403.*(budget of \S+|key limit) exceeded",
    re.IGNORECASE,
)
TOO_LARGE = re.compile(r"request too large for .* per (min|day)", re.IGNORECASE)
FLAGGED = re.compile(r"moderation|flagged|guardrail|request blocked(:| by content)", re.IGNORECASE)
BAD_KEY = re.compile(r"(invalid|incorrect)[_ ](x-)?api[-_ ]key|api key not valid", re.IGNORECASE)
BAD_MODEL = re.compile(
    r"model[_ ]not[_ ](found|exist)|(invalid|unknown|not a valid)[_ ]model", re.IGNORECASE
)
OVERFLOW = re.compile(
    r"(prompt|input) is too long|context[_ ](length|window|limit)|exceed_context_size"
    r"|maximum (model|prompt) length|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
FILTERED = re.compile(
    r"content[_ ](filter|policy|management)|invalid_prompt|policy_violation|bio_policy",
    re.IGNORECASE,
)
# The last is llama.cpp's, when requests that would each fit alone fill the context that they share.
CROWDED = re.compile(
    r"overloaded|throttl|rate[_ ]limit|context size has been exceeded", re.IGNORECASE
)

IN_STREAM = 200
"""The status of an error that arrives after the reply has begun."""


def diagnose(status: int, said: str, headers: Mapping[str, str], endpoint: Endpoint) -> Exception:
    """The exception to raise for an error response whose body is `said`."""
    what = f"an error in the stream: {said}" if status == IN_STREAM else f"HTTP {status}: {said}"
    if status == IN_STREAM and (code := re.match(r"[45]\d\d\b", said)):
        status = int(code[0])  # OpenRouter's way.
    wait = _retry_after(headers)
    if limit := _account_limit(what, status == 402 and not wait, endpoint):
        return limit
    if status == 403 and FLAGGED.search(said):
        return Refused(what, "refusal")
    if status in (402, 429, 503, 529) or (status not in (400, 422) and CROWDED.search(said)):
        return Crowded(what, wait)
    if status >= 500 or status in (408, 409, 425, 499):
        return Transient(what, wait)
    if status in (401, 403) or BAD_KEY.search(said):
        return _refused_key(endpoint, what)
    if status not in (IN_STREAM, 400, 413, 422) or BAD_MODEL.search(said):
        table = endpoint.table
        return BadInput(f"No such model or path ({what}). Check {table}.name and {table}.base_url.")
    return _of_the_request(status, said, what)


def _of_the_request(status: int, said: str, what: str) -> Fault:
    if status == 413 or OVERFLOW.search(said):
        return Refused(what, "context_overflow")
    if FILTERED.search(said):
        return Refused(what, "refusal")
    if status == IN_STREAM and not re.search("invalid_|validationException", said):
        return Transient(what)
    return Refused(what)


def _account_limit(what: str, unpaid: bool, endpoint: Endpoint) -> Outage | None:
    """These often come as a 429, but waiting does not lift them."""
    if TOO_LARGE.search(what):
        return TooLarge(
            f"One request is above the account's rate limit, so waiting cannot help ({what}). Raise"
            f" that limit, or lower {endpoint.table}.max_tokens."
        )
    if SPEND_LIMIT.search(what):
        return Outage(f"The account has reached its spend limit ({what}). Raise it.")
    if unpaid or NO_CREDIT.search(what):
        return Outage(f"The account is out of credit ({what}). Add some.")
    return None


def _refused_key(endpoint: Endpoint, what: str) -> BadInput:
    if endpoint.api_key_env:
        return BadInput(f"The endpoint refused the key in ${endpoint.api_key_env} ({what}).")
    if endpoint.provider not in KEY_VARIABLES:
        return BadInput(f"The endpoint refused your {endpoint.provider} credentials ({what}).")
    return BadInput(
        f"The endpoint of {endpoint.table} wants credentials ({what}). A key goes to one address"
        f" only, so name this one's variable in {endpoint.table}.api_key_env."
    )


def _retry_after(headers: Mapping[str, str]) -> float:
    """The header gives seconds or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0
