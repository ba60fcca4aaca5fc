"""Dates and times of day in text, and their conversion to elapsed time."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats
from symtask.errors import InputError
from symtask.tasks.notation import Notation, matches

SECONDS_IN = {"days": 86_400, "hours": 3_600, "seconds": 1}

_TIME = r"(?:(?:T|,? +)[0-9]{1,2}:[0-9]{2}.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_YEAR_FIRST = f"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_TIME}|(?:1[89]|20)[0-9]{{2}}-(?:0[1-9]|1[0-2])"
_YEAR_LAST = f"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}{_TIME}"
_MONTH_NAMED = (
    rf"(?:[A-Za-z]+, )?(?:[0-9]{{1,2}}\.?[- ]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[- ]{_YEAR}{_TIME}"
    f"|{_MONTH}[- ][0-9]{{4}}"
)
_CLOCK = r"[0-9]+:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?"


def looks_like_time(text: pd.Series) -> Flags:
    return matches(text, "|".join(f"(?:{form})" for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED, _CLOCK)))


def written_times(name: str, text: pd.Series, notation: Notation) -> pd.Series:
    """Dates, or durations if the text holds only clock readings; NaT for anything else."""
    clock = matches(text, _CLOCK)
    if 2 * clock.sum() > (text != "").sum():
        full = text.mask(text.str.count(":") == 1, text + ":00")
        return pd.to_timedelta(full.where(clock), errors="coerce")
    dates = _dates(text.where(matches(text, _YEAR_FIRST)), "ISO8601", False)
    year_last = matches(text, _YEAR_LAST)
    if year_last.any():
        day_first = _is_day_first(name, text[year_last], notation)
        dates = dates.fillna(_dates(text.where(year_last), "mixed", day_first))
    others = dates.isna() & looks_like_time(text) & ~year_last & ~clock
    return dates.fillna(_dates(text.where(others), "mixed", False))


def _dates(text: pd.Series, form: str, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(text, format=form, dayfirst=day_first, utc=True, errors="coerce").dt.as_unit(
            "us"
        )


def _is_day_first(name: str, text: pd.Series, notation: Notation) -> bool:
    parts = text.str.extract("([0-9]+).([0-9]+)").astype(int)
    orders = {True, False} if notation.day_first is None else {notation.day_first}
    for order, month in ((True, parts[1]), (False, parts[0])):
        if month.max() > 12:
            orders.discard(order)
    if not orders:
        raise InputError(f"The dates in column {name!r} do not all have day and month in the expected order.")
    if len(orders) == 1 or (parts[0] == parts[1]).all() or matches(text, r"[0-9]+\..*").all():
        return True in orders
    advice = notation.advice("--dates dmy or --dates mdy", "convert the column with pandas.to_datetime")
    example = text[parts[0] != parts[1]].iloc[0]
    raise InputError(f"In column {name!r}, {example!r} could start with the day or the month; {advice}.")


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
