"""Dates and times of day in text, and their conversion to elapsed time."""

import datetime
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats
from symtask.data.tables.notation import MONTH_AND_YEAR, TEXT, Notation, Style, matches
from symtask.errors import InputError

SECONDS_IN = {"days": 86_400, "hours": 3_600, "seconds": 1}
ORDERS = ("dmy", "mdy", "ymd", "my", "ms")  # the last two are 01.2024 and minutes:seconds
# Unless training showed otherwise, a two-digit year is at most this far ahead.
YEARS_AHEAD = 10

_TIME = r"(?:(?:T|,? +)[0-9]{1,2}:[0-9]{2}.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_YEAR_FIRST = f"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_TIME}|(?:1[89]|20)[0-9]{{2}}-(?:0[1-9]|1[0-2])"
_YEAR_LAST = f"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}{_TIME}"
_MONTH_NAMED = (
    rf"(?:[A-Za-z]+, )?(?:[0-9]{{1,2}}\.?[- ]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[- ]{_YEAR}{_TIME}"
    f"|{_MONTH}[- ][0-9]{{4}}"
)
_CLOCK = "[0-9]+(?::[0-5][0-9]){1,2}(?:[.,][0-9]+)?"
MINUTES_FIRST = re.compile(r"(?i)(?<![a-z:])m(m|in)?:s|(^|[(\[/])min(utes?|s)?([)\]]|$)")


def looks_like_time(text: pd.Series) -> Flags:
    return matches(text, "|".join(f"(?:{form})" for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED, _CLOCK)))


def written_times(name: str, text: pd.Series, notation: Notation) -> tuple[pd.Series, Style]:
    """Dates, or durations if the text holds only clock readings; NaT for anything else."""
    if are_months(text, notation):
        return _dates(text.str.replace("[/-]", ".", regex=True), "%m.%Y"), Style(dates="my")
    clock = matches(text, _CLOCK)
    if 2 * clock.sum() > (text != "").sum():
        text, short = text.str.replace(",", "."), text.str.count(":") == 1
        has_decimals = matches(text[short], r".*\.[0-9]+").any()  # as only seconds do
        in_minutes = has_decimals or notation.trained.dates == "ms" or MINUTES_FIRST.search(name)
        full = text.mask(short, "0:" + text if in_minutes else text + ":00")
        return pd.to_timedelta(full.where(clock), errors="coerce"), Style(dates="ms" if in_minutes else None)
    index, text = text.index, text.reset_index(drop=True)
    year_first, year_last, named = (matches(text, form) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))
    # Each date that does not start with its full year, as what comes before the year, the year and the rest.
    pieces, order = text[named].str.extract(f"^(.*?[- ])({_YEAR})({_TIME})$"), None
    if year_last.any():
        fields = text[year_last].str.extract("([0-9]+).([0-9]+).([0-9]+)(.*)")
        order = _order(name, text[year_last], fields, notation)
        year, month, day = (fields[order.index(part)] for part in "ymd")
        turned = pd.DataFrame({0: "", 1: year, 2: "-" + month + "-" + day + fields[3]}, dtype=TEXT)
        pieces = pd.concat([pieces, turned])
    years, century = _full_years(name, pieces[1], text, notation)
    text = text.where(year_first).fillna(pieces[0] + years + pieces[2])
    dates = _dates(text, "ISO8601")
    dates = dates.fillna(_dates(text.where(dates.isna()), "mixed"))
    return dates.set_axis(index), Style(dates=order, century=century)


def are_months(text: pd.Series, notation: Notation) -> bool:
    """Such as 01.2024. With no leading zero they may be numbers, unless those have commas."""
    if not all(matches(part, MONTH_AND_YEAR + "|").all() for part in (text.iloc[:100], text)):
        return False
    is_expected = notation.mark == "," or notation.trained.dates
    return bool((text != "" if is_expected else text.str.startswith("0")).any())


def _dates(text: pd.Series, form: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(text, format=form, utc=True, errors="coerce").dt.as_unit("us")


def _order(name: str, text: pd.Series, fields: pd.DataFrame, notation: Notation) -> str:
    numbers = fields[[0, 1, 2]].to_numpy(np.int64).T
    possible = ORDERS[: 3 if fields[2].str.len().max() == 2 == fields[0].str.len().min() else 2]
    readings = {order: numbers[[order.index(part) for part in "ymd"]] for order in possible}
    orders = [
        order
        for order in [each for each in possible if each == notation.dates] or possible
        if all(
            1 <= min(values) <= max(values) <= most
            for values, most in zip(readings[order][1:], (12, 31), strict=True)
        )
    ]
    if not orders:
        raise InputError(f"The dates in column {name!r} do not all have day and month in the expected order.")
    if (trained := notation.trained.dates) and trained in orders:
        return trained
    dotted, dashed = (matches(text, f"[0-9]+[{mark}].*").all() for mark in ".-")
    # Few write the month first with points, or the year first without dashes and the rows over more years.
    unusual = {"mdy": dotted, "ymd": not dashed and np.ptp(numbers[0]) > np.ptp(numbers[2])}
    first, *rivals = [order for order in orders if not unusual.get(order)] or orders
    for rival in rivals:
        if (differing := (readings[first] != readings[rival]).any(axis=0)).any():
            starts = " or ".join(
                {"d": "the day", "m": "the month", "y": "the year"}[each[0]] for each in (first, *rivals)
            )
            flags = " or ".join(f"--dates {each}" for each in (first, *rivals))
            advice = notation.advice(flags, "convert the column with pandas.to_datetime")
            raise InputError(
                f"In column {name!r}, {text[differing].iloc[0]!r} could start with {starts}; {advice}."
            )
    return first


def _full_years(
    name: str, years: pd.Series, text: pd.Series, notation: Notation
) -> tuple[pd.Series, int | None]:
    """Also the first year of the century that has the two-digit ones in its middle."""
    short = years[years.str.len() == 2].astype(np.int64)
    if short.empty:
        return years, None
    start = notation.trained.century or datetime.date.today().year + YEARS_AHEAD - 99
    full = start + (short - start) % 100
    distinct = np.unique(full)
    room = 100 - int(np.ptp(distinct))
    if not notation.trained.century and (gaps := np.diff(distinct, append=distinct[-1])).max() > room:
        one, other = (text[full.index[full == distinct[gaps.argmax() + k]][0]] for k in (1, 0))
        raise InputError(
            f"In column {name!r}, {one!r} could be before or after {other!r}; "
            "write the years with four digits."
        )
    return full.astype(TEXT).combine_first(years), int(distinct[0]) - room // 2


def origin_and_unit(times: pd.Series) -> tuple[str | None, str]:
    """The first date, which durations do not have, and a unit that keeps the numbers readable."""
    times = _in_utc(times)
    span = (times.max() - times.min()).total_seconds()
    unit = next((unit for unit, seconds in SECONDS_IN.items() if span >= 2 * seconds), "seconds")
    return None if times.dtype.kind == "m" else str(times.min()).removesuffix(" 00:00:00"), unit


def elapsed(times: pd.Series, origin: str | None, unit: str) -> Floats:
    durations: Any = times if origin is None else _in_utc(times) - pd.Timestamp(origin)
    return (durations / pd.Timedelta(seconds=SECONDS_IN[unit])).to_numpy(np.float64)


def _in_utc(times: pd.Series) -> pd.Series:
    return times if times.dtype.kind == "m" else pd.to_datetime(times, utc=True).dt.tz_localize(None)
