"""Frees a command's output of what differs between two runs of it.

The patterns are narrow, because most output is source code that an agent goes on to edit.
"""

import re
from datetime import UTC, datetime, timedelta

_SECONDS = r"\d{1,9}(?:\.\d{1,9})? ?(?:s|ms|seconds)\b"
_VARYING = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\x1b\[[0-9;]*[A-Za-z]", ""),
        # unittest, pytest, sympy and cargo
        (
            r"\b(tests?|passed|failed|errors?|skipped|warnings?|deselected|xfailed|xpassed|ran"
            rf"|exceptions|fail|finished),? in {_SECONDS}(?: \(\d+:\d\d:\d\d\))?",
            r"\1",
        ),
        # A banner's width depends on the duration that it held.
        (r"^={3,} (\d+ \w+.{0,200}?|no tests ran|tests finished.{0,200}?) =+$", r"=== \1 ==="),
        (r"^\d+\.\d\ds(?= (?:call|setup|teardown) )", "<duration>"),
        # go, jest, mocha and bash's `time`
        (rf"^((?:ok|FAIL) *\t\S+)\t{_SECONDS}", r"\1"),
        (rf"^( *(?:--- \w+:|PASS|FAIL|✓|✔|✕|\d+ passing) .{{0,300}}?) ?\({_SECONDS}\)$", r"\1"),
        (rf"^(Time: +){_SECONDS}.*", r"\1<duration>"),
        (r"^(real|user|sys)\t\d+m[\d.]+s$", r"\1\t<duration>"),
        (r"^(random seed: +|hash randomization: on \(PYTHONHASHSEED=)\d+", r"\1<seed>"),
        (r"/tmp/(?:tmp\.[A-Za-z0-9]{10}|(?:tmp|django_)[a-z0-9_]{8})", "<temporary>"),
        (r"(/pytest-of-\w+/pytest)-\d+", r"\1"),
        (r"\b0x(?:0000)?(?:7[0-9a-f]|5[5-9a-f]|6[0-5]|ff|aa)[0-9a-f]{10}\b", "<address>"),
        # `ls -l` gives a time of day for recent files only.
        (r"^([-dl][-rwxsStT]{9}.{1,80}? )[A-Z][a-z]{2} [ \d]\d \d\d:\d\d ", r"\1<time> "),
    )
]


def steady(text: str) -> str:
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    # Only the present can vary: an older time is part of a file.
    now = datetime.now(UTC)
    days = "|".join(f"{now + timedelta(days=shift):%Y-%m-%d}" for shift in (-1, 0, 1))
    return re.sub(rf"(?:{days})[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?", "<time>", text)
