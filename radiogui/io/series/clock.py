"""Times of day within one examination, in seconds since midnight. 0 means unknown."""

import re

_TIME = re.compile(r"(\d\d):?(\d\d)(?::?(\d\d?(?:\.\d+)?))?")
_DAY_S = 24 * 3600
_MAX_EXAMINATION_S = 8 * 3600


def parse_time_of_day(text: str) -> float:
    """Parse ``HHMMSS.FFFFFF`` or ``HH:MM:SS``, with optional seconds; return 0 for other text."""
    match = _TIME.match(text)
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3] or 0) if match else 0


def is_earlier(first_s: float, second_s: float) -> bool:
    """Return whether both times are known and ``first_s`` is earlier, allowing for midnight."""
    return bool(first_s and second_s) and 0 < (second_s - first_s) % _DAY_S < _MAX_EXAMINATION_S
