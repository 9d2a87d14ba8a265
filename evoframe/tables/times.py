"""Parses dates, time zones, times of day and durations in text cells."""

import re
import warnings
import zoneinfo
from datetime import timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from evoframe.arrays import Indices, Reals
from evoframe.errors import EvoframeError

Texts = NDArray[Any]
Moments = NDArray[np.datetime64]

_DATE = re.compile(
    r"\d{1,4}([-/.])\w{1,9}\1\d{2,4}(\b|T).*"  # 31.12.2024
    r"|([A-Za-z]{3,9},? )?(\d{1,2}\.? )?[A-Za-z]{3,9}\.?( \d{1,2},?)? \d{4}\b.*"  # Tue, Dec 31, 2024
    r"|\d\d? [A-Z][a-z]{2} \d\d\b.*"  # 31 Dec 24
    r"|\d{4}-\d\d"
)
_MONTH, _YEAR = r"(0[1-9]|1[0-2])", r"((?:1[6-9]|20)\d\d)"
_MONTH_NAME = r"((?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))[a-z]{0,6}\.?"
# Forms for which pandas guesses no format, each with one for which it does. A month or a quarter is its first day.
_REWRITINGS = [
    (re.compile(pattern), template)
    for pattern, template in [
        (rf"{_YEAR}[/M]{_MONTH}", r"\1-\2-01"),
        (rf"{_MONTH}[/-]{_YEAR}", r"\2-\1-01"),
        (rf"{_MONTH_NAME}[ -]{_YEAR}", r"1 \1 \2"),
        *(
            (rf"(?:Q{n}[ -]?(?=\d{{4}}$)|(?=\d{{4}}[ -]?Q)){_YEAR}(?:[ -]?Q{n})?", rf"\1-{3 * n - 2:02}-01")
            for n in (1, 2, 3, 4)
        ),
        (rf"{_YEAR}{_MONTH}(\d\d)T(\d\d)(\d\d)(\d\d.*)", r"\1-\2-\3T\4:\5:\6"),
        (rf"(\d\d)/?{_MONTH_NAME}/?{_YEAR}(?::(\d\d:.*))?", r"\1 \2 \3 \4"),  # SAS, and web servers' logs.
        (rf"[A-Z][a-z]{{2}} {_MONTH_NAME} +(\d\d?) (\d\d:\d\d:\d\d) {_YEAR}", r"\2 \1 \4 \3"),  # C's ctime.
    ]
]
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_SHORT_YEAR = re.compile(r"(\d\d?([-/. ])(?:\d\d?|[A-Za-z]{3})\2)(\d\d)(?![\d:])")
_THREE_PAIRS = re.compile(r"(\d\d)([-/.])(\d\d?)\2(\d\d)(?![\d:])")
_DATE_AND_CLOCK = re.compile(r"(.+?),? (\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?)")
_OFFSET = re.compile(r"(?::\d\d|T\d+)(?:[.,]\d+)?(?: ?[AaPp][Mm])? ?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?)$")
_SIGN_OF_OFFSET = re.compile(r"(?:Z|UTC|GMT|[+-]\d\d:?(?:\d\d)?)$")
_UNCLEAR_YEARS = range(40, 69)  # Births, or maturities. As in POSIX, 69 is 1969 and 39 is 2039.
_SAMPLE = 200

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


class Dates(NamedTuple):
    moments: Moments
    """The dates, in UTC if there is a zone. NaT stands for a cell that is no date."""
    zone: str | None
    day_first: bool | None
    """Whether the day came before the month, or None if the order did not matter."""


def as_seconds(text: str, among_times: bool = False, among_laps: bool = False) -> float:
    """Parse a time of day or a duration, or return NaN. "5 m" could be a length, so it counts only among times."""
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


def are_lap_times(texts: Texts) -> bool:
    """Return whether two numbers are minutes and seconds, as 59:30 is beside 1:02:03, and 1:25 beside 1:23.4."""
    clocks = [clock for clock in map(_CLOCK.fullmatch, texts) if clock]
    short = [clock for clock in clocks if clock["third"] is None]
    highest = max((int(clock["first"]) for clock in short), default=0)
    return any(clock["fraction"] for clock in short) or (len(short) < len(clocks) and 24 < highest < 60)


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text) or _DATE.fullmatch(_rewrite(text)))


def are_mostly_dates(texts: Texts) -> bool:
    sample = texts[:_SAMPLE]
    are_seasons = len(sample) > 1 and all(map(_is_season, sample))
    return sum(map(looks_like_date, sample)) > len(sample) / 2 and not are_seasons


def _is_season(text: str) -> bool:
    """Return whether the text spans two years, as 2009-10 does, which is no October beside 2010-11."""
    years = _SEASON.fullmatch(text)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _rewrite(text: str) -> str:
    for pattern, template in _REWRITINGS:
        if match := pattern.fullmatch(text):
            return match.expand(template).strip()
    return text


def parse_dates(name: str, texts: Texts, day_first: bool | None, zone: str | None = None) -> Dates:
    """Parse a column. A cell without an offset is read in `zone`, or else in the zone that the other cells show."""
    texts = np.array([str(text) for text in texts], object)  # pandas takes no subclass of str.
    moments, day_first = _parse_in_better_order(name, texts, day_first)
    offsets = np.full(len(texts), np.nan)
    if any(map(_SIGN_OF_OFFSET.search, {text[-6:] for text in texts})):  # Far quicker than reading each cell.
        offsets[:] = [_offset_minutes(text) for text in texts]
    has_offset = ~np.isnan(offsets) & moments.notna()
    if zone is None and has_offset.any():
        zone = _guess_zone(moments[has_offset], offsets[has_offset])
    return Dates(np.where(has_offset, to_utc(moments, None), to_utc(moments, zone)), zone, day_first)


def to_utc(moments: pd.DatetimeIndex, zone: str | None) -> Moments:
    """Convert to UTC, reading times that have no zone in `zone`. An hour that came twice is taken as the second."""
    if moments.tz is None and zone is not None:
        moments = moments.tz_localize(zone, ambiguous=np.zeros(len(moments), bool), nonexistent="shift_forward")
    if moments.tz is not None:
        moments = moments.tz_convert(None)
    return moments.to_numpy("datetime64[us]")


def zone_of(moments: pd.DatetimeIndex) -> str | None:
    """Return a name for the moments' zone that a model file can hold."""
    if moments.tz is None:
        return None
    try:
        pd.Timestamp(0, tz=str(moments.tz))
    except (KeyError, ValueError):  # As with "CEST", which datetime.astimezone gives.
        known = moments.dropna()
        return _guess_zone(known.tz_convert(None), _offsets(known))
    return str(moments.tz)


def _offsets(moments: pd.DatetimeIndex) -> Reals:
    return np.asarray((moments.tz_localize(None) - moments.tz_convert(None)).total_seconds() / 60)


def _offset_minutes(text: str) -> float:
    match = _OFFSET.search(text)
    if not match:
        return np.nan
    minutes = int(match[2] or 0) * 60 + int(match[3] or 0)
    return -minutes if match[1] == "-" else minutes


def _guess_zone(moments: pd.DatetimeIndex, offsets: Reals) -> str:
    """Return a zone that had these offsets at these UTC moments, as with summer time, or the commonest offset."""
    minutes, counts = np.unique(offsets, return_counts=True)
    if len(minutes) == 2:
        step = len(moments) // 2000 + 1
        sample = moments[::step].tz_localize("UTC")
        for name in sorted(zoneinfo.available_timezones()):
            if np.array_equal(_offsets(sample.tz_convert(zoneinfo.ZoneInfo(name))), offsets[::step]):
                return name
    return str(timezone(pd.Timedelta(minutes=minutes[counts.argmax()])))


def _parse_in_better_order(name: str, texts: Texts, day_first: bool | None) -> tuple[pd.DatetimeIndex, bool | None]:
    """Parse with the day or the month first, whichever reads more cells."""
    in_iso = _parse(texts, "ISO8601")
    rest = np.flatnonzero(np.isnat(in_iso))
    pieces = [_split_off_time(_rewrite(text)) for text in texts[rest]]
    by_month, by_day = (_parse_rest(in_iso.copy(), rest, pieces, order) for order in (False, True))
    is_read = np.logical_or(by_month.notna(), by_day.notna())
    _refuse_unclear_century(name, texts[rest][is_read[rest]])
    if day_first is None:
        _refuse_year_first(name, texts[rest], by_month[rest], by_day[rest])
    if by_month.equals(by_day):
        return by_month, None
    lead = np.count_nonzero(by_day.notna()) - np.count_nonzero(by_month.notna())
    if lead:
        day_first = bool(lead > 0)
    if day_first is None:
        example = texts[(by_month != by_day) & by_month.notna()][0]
        raise EvoframeError(
            f"In column {name!r}, {example!r} could have the day or the month first. "
            "Say which with --day-first or --month-first, or convert the column to dates."
        )
    return by_day if day_first else by_month, day_first


def _refuse_unclear_century(name: str, texts: Texts) -> None:
    for text in texts:
        short = _SHORT_YEAR.match(text)
        if short and int(short[3]) in _UNCLEAR_YEARS:
            raise EvoframeError(
                f"In column {name!r}, {text!r} could lie in 19{short[3]} or in 20{short[3]}. "
                "Write the years with four digits, or convert the column to dates."
            )


def _refuse_year_first(name: str, texts: Texts, *readings: pd.DatetimeIndex) -> None:
    """Refuse dates such as 24-03-15. Only with dots or slashes is a year at the end usual enough to assume."""
    found = {row: match for row, match in enumerate(map(_THREE_PAIRS.match, texts)) if match}
    dashed = np.array([match.expand(r"\1-\3-\4") for match in found.values()])
    year_first = pd.DatetimeIndex(_parse(dashed, "%y-%m-%d")).dropna()
    year_last = max((reading[list(found)].dropna() for reading in readings), key=len)
    if year_first.empty or len(year_first) < len(year_last):
        return
    example = next(iter(found.values()))
    is_likely = len(year_first) > len(year_last) or _span(year_first) <= _span(year_last.normalize())
    if is_likely or example[2] == "-":
        raise EvoframeError(
            f"In column {name!r}, {example.string!r} could have the year first or last. If it is first, write it with "
            "four digits. If it is last, say --day-first or --month-first. Or convert the column to dates."
        )


def _span(moments: pd.DatetimeIndex) -> pd.Timedelta:
    return moments.max() - moments.min()


def _parse_rest(moments: Moments, rest: Indices, pieces: list[tuple[str, float]], day_first: bool) -> pd.DatetimeIndex:
    """Fill `moments[rest]` by strict formats, since a lenient parser swaps day and month from cell to cell."""
    days = np.array([day for day, _ in pieces], object)
    seconds = pd.to_timedelta([seconds for _, seconds in pieces], "s").to_numpy("timedelta64[us]")
    unread = np.ones(len(rest), bool)
    tried = set()
    for _ in range(3):  # A file may change its format further down.
        for date_format in dict.fromkeys(_guess_format(day, day_first) for day in days[unread][:50]):
            if date_format is not None and date_format not in tried:
                tried.add(date_format)
                moments[rest[unread]] = _parse(days[unread], date_format) + seconds[unread]
                unread = np.isnat(moments[rest])
    return pd.DatetimeIndex(moments)


def _parse(texts: Texts, date_format: str) -> Moments:
    return to_utc(pd.to_datetime(texts, format=date_format, errors="coerce", utc=True), None).copy()


def _split_off_time(text: str) -> tuple[str, float]:
    """Return the day, with a four-digit year, and the seconds. pandas fails on short years and some AM or PM."""
    if short := _SHORT_YEAR.match(text):
        century = "19" if int(short[3]) >= _UNCLEAR_YEARS.stop else "20"
        text = short[1] + century + text[short.start(3) :]
    if both := _DATE_AND_CLOCK.fullmatch(text):
        return both[1], as_seconds(both[2])
    return text, 0


def _guess_format(text: str, day_first: bool) -> str | None:
    if not looks_like_date(text):
        return None
    with warnings.catch_warnings(action="ignore"):
        date_format = guess_datetime_format(text, dayfirst=day_first and not text[:4].isdecimal())
    if date_format is None or "%m" not in date_format or "%d" not in date_format or date_format.startswith("%Y"):
        return date_format
    return date_format if (date_format.index("%d") < date_format.index("%m")) == day_first else None
