"""Times of day and durations in text cells, as seconds."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CLOCK = re.compile(
    r"(?:(?P<days>[+-]?\d+) days?,? \+?)?(?P<sign>-?)"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
)
_HALF_DAY = re.compile(r"(?i)(\d\d?)(?:[:.]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?\s?([ap])\.?m\.?")
_AMOUNT = r"(\d+(?:\.\d+)?)"
_ISO_DURATION = re.compile(rf"P(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?")
_WORDED_DURATION = re.compile(
    rf"(?:{_AMOUNT} ?d(?:ays?)?,? ?)?(?:{_AMOUNT} ?h(?:rs?|ours?)?,? ?)?"
    rf"(?:{_AMOUNT} ?m(?:ins?|inutes?)?,? ?)?(?:{_AMOUNT} ?s(?:ecs?|econds?)?)?"
)
_SECONDS = (86_400, 3600, 60, 1)


def as_seconds(text: str, among_times: bool = False, among_laps: bool = False) -> float:
    """A time of day or a duration, and else NaN. Alone, "5 m" could be a length, so it counts only among times."""
    if clock := _CLOCK.fullmatch(text):
        days, sign, first, second, third, fraction = clock.groups()
        is_lap_time = third is None and (among_laps or fraction is not None)  # 1:23.4 has minutes and seconds.
        hours, minutes, seconds = (0, first, second) if is_lap_time else (first, second, third or 0)
        total = int(hours) * 3600 + int(minutes) * 60 + int(seconds) + float((fraction or "0").replace(",", "."))
        return int(days or 0) * 86_400 + (-total if sign else total)
    clock = _HALF_DAY.fullmatch(text)
    if clock and int(clock[1]) <= 12:
        hour = int(clock[1]) % 12 + (12 if clock[4] in "pP" else 0)
        return hour * 3600 + int(clock[2] or 0) * 60 + float(clock[3] or 0)
    if duration := _ISO_DURATION.fullmatch(text) or _WORDED_DURATION.fullmatch(text):
        parts = [float(amount) * unit for amount, unit in zip(duration.groups(), _SECONDS, strict=True) if amount]
        if len(parts) > 1 or (parts and (among_times or text.startswith("PT"))):
            return sum(parts)
    return np.nan


def are_lap_times(texts: NDArray[Any]) -> bool:
    """Whether two numbers are minutes and seconds, as 59:30 is beside 1:02:03, and 1:25 beside 1:23.4."""
    clocks = [clock for clock in map(_CLOCK.fullmatch, texts) if clock]
    short = [clock for clock in clocks if clock["third"] is None]
    highest = max((int(clock["first"]) for clock in short), default=0)
    return any(clock["fraction"] for clock in short) or (len(short) < len(clocks) and 24 < highest < 60)
