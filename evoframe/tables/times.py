"""Dates in text cells, and their time zones."""

import re
import warnings
import zoneinfo
from datetime import timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from evoframe.errors import EvoframeError
from evoframe.tables.durations import as_seconds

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


class Dates(NamedTuple):
    moments: NDArray[np.datetime64]
    """In UTC if there is a zone. NaT stands for a word."""
    zone: str | None
    day_first: bool | None
    """None if the order of day and month did not matter."""


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text) or _DATE.fullmatch(_rewritten(text)))


def mostly_dates(texts: NDArray[Any]) -> bool:
    sample = texts[:_SAMPLE]
    are_seasons = len(sample) > 1 and all(map(_is_season, sample))
    return sum(map(looks_like_date, sample)) > len(sample) / 2 and not are_seasons


def _is_season(text: str) -> bool:
    """Such as 2009-10, which is no October when it stands beside 2010-11."""
    years = _SEASON.fullmatch(text)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _rewritten(text: str) -> str:
    for pattern, template in _REWRITINGS:
        if match := pattern.fullmatch(text):
            return match.expand(template).strip()
    return text


def parse_dates(name: str, texts: NDArray[Any], day_first: bool | None, zone: str | None = None) -> Dates:
    """A cell without an offset is read in `zone`, or else in the zone that the other cells show."""
    texts = np.array([str(text) for text in texts], object)  # pandas takes no subclass of str.
    moments, day_first = _in_clearer_order(name, texts, day_first)
    offsets = np.full(len(texts), np.nan)
    if any(map(_SIGN_OF_OFFSET.search, {text[-6:] for text in texts})):  # Far quicker than reading each cell.
        offsets[:] = [_offset_minutes(text) for text in texts]
    has_offset = ~np.isnan(offsets) & moments.notna()
    if zone is None and has_offset.any():
        zone = _zone_with(moments[has_offset], offsets[has_offset])
    return Dates(np.where(has_offset, in_utc(moments, None), in_utc(moments, zone)), zone, day_first)


def in_utc(moments: pd.DatetimeIndex, zone: str | None) -> NDArray[np.datetime64]:
    """Times that have no zone of their own are read in this one. An hour that came twice is the second."""
    if moments.tz is None and zone is not None:
        moments = moments.tz_localize(zone, ambiguous=np.zeros(len(moments), bool), nonexistent="shift_forward")
    if moments.tz is not None:
        moments = moments.tz_convert(None)
    return moments.to_numpy("datetime64[us]")


def zone_of(moments: pd.DatetimeIndex) -> str | None:
    """A name for their zone that a model file can hold."""
    if moments.tz is None:
        return None
    try:
        pd.Timestamp(0, tz=str(moments.tz))
    except (KeyError, ValueError):  # As with "CEST", which datetime.astimezone gives.
        known = moments.dropna()
        return _zone_with(known.tz_convert(None), _offsets(known))
    return str(moments.tz)


def _offsets(moments: pd.DatetimeIndex) -> NDArray[np.float64]:
    return np.asarray((moments.tz_localize(None) - moments.tz_convert(None)).total_seconds() / 60)


def _offset_minutes(text: str) -> float:
    match = _OFFSET.search(text)
    if not match:
        return np.nan
    minutes = int(match[2] or 0) * 60 + int(match[3] or 0)
    return -minutes if match[1] == "-" else minutes


def _zone_with(moments: pd.DatetimeIndex, offsets: NDArray[np.float64]) -> str:
    """A zone that had these offsets at these moments in UTC, as with summer time, or else the commonest offset."""
    minutes, counts = np.unique(offsets, return_counts=True)
    if len(minutes) == 2:
        step = len(moments) // 2000 + 1
        sample = moments[::step].tz_localize("UTC")
        for name in sorted(zoneinfo.available_timezones()):
            if np.array_equal(_offsets(sample.tz_convert(zoneinfo.ZoneInfo(name))), offsets[::step]):
                return name
    return str(timezone(pd.Timedelta(minutes=minutes[counts.argmax()])))


def _in_clearer_order(name: str, texts: NDArray[Any], day_first: bool | None) -> tuple[pd.DatetimeIndex, bool | None]:
    """Day or month first, whichever reads more cells."""
    in_iso = _read(texts, "ISO8601")
    rest = np.flatnonzero(np.isnat(in_iso))
    pieces = [_day_and_seconds(_rewritten(text)) for text in texts[rest]]
    by_month, by_day = (_read_rest(in_iso.copy(), rest, pieces, order) for order in (False, True))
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


def _refuse_unclear_century(name: str, texts: NDArray[Any]) -> None:
    for text in texts:
        short = _SHORT_YEAR.match(text)
        if short and int(short[3]) in _UNCLEAR_YEARS:
            raise EvoframeError(
                f"In column {name!r}, {text!r} could lie in 19{short[3]} or in 20{short[3]}. "
                "Write the years with four digits, or convert the column to dates."
            )


def _refuse_year_first(name: str, texts: NDArray[Any], *readings: pd.DatetimeIndex) -> None:
    """24-03-15 can be 15 March 2024. Only with dots or slashes is a year at the end usual enough to assume."""
    found = {place: match for place, match in enumerate(map(_THREE_PAIRS.match, texts)) if match}
    dashed = np.array([match.expand(r"\1-\3-\4") for match in found.values()])
    year_first = pd.DatetimeIndex(_read(dashed, "%y-%m-%d")).dropna()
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


def _read_rest(
    moments: NDArray[np.datetime64], rest: NDArray[np.intp], pieces: list[tuple[str, float]], day_first: bool
) -> pd.DatetimeIndex:
    """Each format is applied strictly, since a parser left to itself swaps day and month from cell to cell."""
    days = np.array([day for day, _ in pieces], object)
    seconds = pd.to_timedelta([seconds for _, seconds in pieces], "s").to_numpy("timedelta64[us]")
    unread = np.ones(len(rest), bool)
    tried = set()
    for _ in range(3):  # A file may change its format further down.
        for layout in dict.fromkeys(_layout(day, day_first) for day in days[unread][:50]):
            if layout is not None and layout not in tried:
                tried.add(layout)
                moments[rest[unread]] = _read(days[unread], layout) + seconds[unread]
                unread = np.isnat(moments[rest])
    return pd.DatetimeIndex(moments)


def _read(texts: NDArray[Any], layout: str) -> NDArray[np.datetime64]:
    return in_utc(pd.to_datetime(texts, format=layout, errors="coerce", utc=True), None).copy()


def _day_and_seconds(text: str) -> tuple[str, float]:
    """pandas guesses no format with a two-digit year, and not every one with AM or PM."""
    if short := _SHORT_YEAR.match(text):
        century = "19" if int(short[3]) >= _UNCLEAR_YEARS.stop else "20"
        text = short[1] + century + text[short.start(3) :]
    if both := _DATE_AND_CLOCK.fullmatch(text):
        return both[1], as_seconds(both[2])
    return text, 0


def _layout(text: str, day_first: bool) -> str | None:
    if not looks_like_date(text):
        return None
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(text, dayfirst=day_first and not text[:4].isdecimal())
    if layout is None or "%m" not in layout or "%d" not in layout or layout.startswith("%Y"):
        return layout
    return layout if (layout.index("%d") < layout.index("%m")) == day_first else None
