"""Parses the timestamps that logs and command-line tools print, which may lack the year or the time zone."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

#: The year to use when the input contains no year. It is a leap year, so every date exists.
UNKNOWN_YEAR = 1972

_DAY = 86400
_EPOCH_DAY = date(1970, 1, 1).toordinal()
# A line may be a little later than `now`, because time zones differ and pasted outputs are taken over some time.
_FUTURE_TOLERANCE = 2 * _DAY

# glibc's month abbreviations in English, German, French, Spanish, Portuguese, Italian, Dutch, Russian and Chinese.
_MONTH_NAMES = (
    "jan janv ene gen янв 一月",
    "feb févr fév fev фев 二月",
    "mar mär mrz mars mrt мар 三月",
    "apr avr avril abr апр 四月",
    "may mai mag mei мая май 五月",
    "jun juin giu июн 六月",
    "jul juil lug июл 七月",
    "aug août ago авг 八月",
    "sep sept set сен 九月",
    "oct okt out ott окт 十月",
    "nov ноя 十一月",
    "dec dez déc dic дек 十二月",
)
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in (*names.split(), f"{number}月", f"{number:02}月", f"{number}월", str(number), f"{number:02}")
}
# CST and IST each name several zones. This table has the most common meaning. An offset in a log line overrides it.
_ZONE_HOURS = {
    name: hours
    for hours, names in {
        0: "Z UTC GMT WET", 1: "CET BST WEST WAT", 2: "CEST EET SAST", 3: "MSK EEST EAT IDT", 5: "PKT", 5.5: "IST",
        7: "WIB ICT", 8: "CST HKT SGT AWST", 9: "JST KST", 10: "AEST", 11: "AEDT", 12: "NZST", 13: "NZDT",
        -3: "BRT ADT", -4: "EDT AST", -5: "EST CDT", -6: "MDT", -7: "MST PDT", -8: "PST",
    }.items()
    for name in names.split()
}  # fmt: skip

_MONTH = r"(?P<month>[^\W\d_]{3,5}|\d\d?[月월]|[一二三四五六七八九十]{1,2}月)\.?"
_WEEKDAY = r"(?:(?![A-Z]{2}|[A-Z] )[^\W\d_]{1,3}[,.]? )?"
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d(?:[.,]\d{1,9})?)"
_ZONE_NAMES = "|".join(_ZONE_HOURS)
_ZONE = rf"(?:(?P<zone>Z| ?[+-]\d\d(?::?\d\d)?(?![\d.])| (?:{_ZONE_NAMES})\b)(?: [A-Z]{{3,4}}(?= m=|$))?)?"
_FORMATS = tuple(
    re.compile(rf" ?\[?{pattern}(?:\]:?)?(?:\s+|$|(?<=\])|(?=[;,|:]))")
    for pattern in (
        rf"{_WEEKDAY}(?P<year>\d{{4}})[-/.](?P<month>\d\d)[-/.](?P<day>\d\d)[T ]{_CLOCK}{_ZONE}",
        rf"{_WEEKDAY}{_MONTH} {{1,2}}(?P<day>\d\d?)日? {_CLOCK}"
        rf"(?:(?: (?:{_ZONE_NAMES}))? (?P<year>(?:19|2\d)\d\d)\b{_ZONE})?",
        rf"{_WEEKDAY}(?P<day>\d\d?)[ /-]{_MONTH}[ /-](?P<year>\d{{4}})[ :]{_CLOCK}{_ZONE}",
        rf"(?P<year>\d{{4}})年 ?(?P<month>\d\d?)月 ?(?P<day>\d\d?)日 (?:\S{{1,3}} )?{_CLOCK}{_ZONE}",
    )
)
_HAS_CLOCK = re.compile(r"\d:\d\d:\d\d")
_UNIX = re.compile(r"(1\d{9}\.\d{3,9}|1\.\d{9,18}e\+09)\s+")


class Stamp(NamedTuple):
    """`second` counts from midnight. `offset` is seconds east of UTC."""

    year: int | None
    month: int
    day: int
    second: float
    offset: int | None

    def time(self, now: float | None = None, utc_offset: int = 0) -> float | None:
        """Seconds since the epoch; None if there is no such date."""
        if not self.month:
            return None
        if self.year is not None or now is None:
            return self._time_in_year(UNKNOWN_YEAR if self.year is None else self.year, utc_offset)
        latest = 1970 + int((now + _FUTURE_TOLERANCE) // (365.2425 * _DAY)) + 1
        # Search back six years, so that 29 February is found.
        for year in range(latest, latest - 6, -1):
            if (time := self._time_in_year(year, utc_offset)) is not None and time <= now + _FUTURE_TOLERANCE:
                return time
        return None

    def _time_in_year(self, year: int, utc_offset: int) -> float | None:
        if (midnight := _midnight(year, self.month, self.day)) is None:
            return None
        return midnight + self.second - (utc_offset if self.offset is None else self.offset)


@lru_cache(maxsize=1024)
def _midnight(year: int, month: int, day: int) -> int | None:
    try:
        return (date(year, month, day).toordinal() - _EPOCH_DAY) * _DAY if 1970 < year < 9999 else None
    except ValueError:
        return None


NO_STAMP = Stamp(None, 0, 0, 0, None)


def read_stamp(text: str) -> tuple[Stamp, int]:
    """The timestamp at the start of `text`, and the index at which the rest begins. The index is 0 if none is found."""
    if not _HAS_CLOCK.search(text, 0, 36):
        found = _UNIX.match(text)
        return (epoch_stamp(found[1]), found.end()) if found else (NO_STAMP, 0)
    for pattern in _FORMATS:
        if (found := pattern.match(text)) and (month := _MONTHS.get(found["month"].lower())):
            year, day, hour, minute, second, zone = found.group("year", "day", "hour", "minute", "second", "zone")
            seconds = int(hour) * 3600 + int(minute) * 60 + float(second.replace(",", "."))
            return Stamp(int(year) if year else None, month, int(day), seconds, _offset(zone)), found.end()
    return NO_STAMP, 0


def klog_stamp(month: str, day: str, hour: str, minute: str, second: str) -> Stamp:
    return Stamp(None, int(month), int(day), int(hour) * 3600 + int(minute) * 60 + float(second), None)


def epoch_stamp(text: str) -> Stamp:
    """Parses a number of seconds, milliseconds, microseconds or nanoseconds since the epoch."""
    try:
        count = float(text)
    except ValueError:
        return NO_STAMP
    for scale in (1, 1e3, 1e6, 1e9):
        if 1e9 <= count / scale < 5e9:
            moment = datetime.fromtimestamp(count / scale, UTC)
            return Stamp(moment.year, moment.month, moment.day, count / scale % _DAY, 0)
    return NO_STAMP


@lru_cache(maxsize=256)
def _offset(zone: str | None) -> int | None:
    if not zone:
        return None
    zone = zone.strip()
    if zone in _ZONE_HOURS:
        return int(_ZONE_HOURS[zone] * 3600)
    seconds = int(zone[1:3]) * 3600 + int(zone[3:].lstrip(":") or 0) * 60
    return -seconds if zone[0] == "-" else seconds
