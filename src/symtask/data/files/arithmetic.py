"""Whether a row's numbers are a statistic of other rows, and how likely that is to be luck."""

import warnings

import numpy as np

from symtask.arrays import Flags, Floats

SUM, MEAN = 0, 1
_LAST_ROWS, _KNOWN_RANGE = 24, 8
_OTHER_TRIES = 4  # with so many other statistics, one is that much likelier to match


def last_places(numbers: Floats) -> Floats:
    """The place of each number's last digit, such as 0.01; 1 for a whole number."""
    sizes = np.where(np.isfinite(numbers) & (numbers != 0), np.abs(numbers), 1.0)
    places = 10.0 ** (np.floor(np.log10(sizes)) - np.arange(12)[:, None, None])
    exact = np.abs(sizes / places - np.round(sizes / places)) < 1e-14 * sizes / places
    return np.asarray(np.minimum(np.where(exact, places, places[-1]).max(axis=0), 1.0))


def usual_places(numbers: Floats) -> Floats:
    return np.asarray(last_places(numbers[-_LAST_ROWS:]).min(axis=0))


def _statistics(above: Floats, thorough: bool) -> tuple[Floats, Floats]:
    """(statistics, columns), and how far each may be off if the rows are shown rounded."""
    count, total = np.full(above.shape[1], len(above)), above.sum(axis=0)
    for k in np.flatnonzero(np.isnan(total)):
        count[k], total[k] = np.count_nonzero(~np.isnan(above[:, k])), np.nansum(above[:, k])
    found = [np.where(count, total, np.nan), total / count]
    if thorough:
        deviation = np.nanstd(above, axis=0, ddof=1)
        found += [deviation, deviation * np.sqrt(1 - 1 / count), deviation / np.sqrt(count), deviation**2]
        least, most, spread = np.fmin.reduce(above), np.fmax.reduce(above), deviation / found[MEAN]
        found += [least, np.nanmedian(above, axis=0), most, most - least, count, spread, 100 * spread]
        found += [np.exp(np.nanmean(np.log(above), axis=0)), 1.96 * deviation / np.sqrt(count)]
    blur = usual_places(above) % 1 / 2
    return np.array(found), np.array([blur * np.sqrt(count), *[blur] * (len(found) - 1)])


def chances(rows: Floats, above: Floats, thorough: bool) -> Floats:
    """For each row, the chance that a measurement would match a statistic of `above` as closely.

    It is infinite for a row that matches none. Unless `thorough`, only sums and means are tried.
    """
    found = np.full(len(rows), np.inf)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        statistics, blur = _statistics(above, thorough)
        errors, own = np.abs(rows - statistics[:, None]), last_places(rows) / 2  # (statistics, rows, columns)
        agrees = errors <= 1.001 * (own + blur[:, None])
        # A column that is the same throughout may say whose summary it is.
        is_key = (rows == above[0]) & (above == above[0]).all(axis=0)
        given = ~np.isnan(rows) & ~np.isnan(statistics[SUM]) & ~is_key
        matches = (agrees | ~given).all(axis=2) & given.any(axis=1)
        # A row of totals may have the mean, or a ratio, of a column that it makes no sense to add.
        matches[SUM] |= agrees[SUM].any(axis=1) & (agrees[SUM] | agrees[MEAN] | ~given).all(axis=1)
        matches[SUM] |= 2 * (agrees[SUM] & (rows != 0)).sum(axis=1) > given.sum(axis=1)
        for statistic, row in zip(*matches.nonzero(), strict=True):
            cells = agrees[statistic, row]
            luck = _luck(rows[row, cells], above[:, cells], np.maximum(errors[statistic], own)[row, cells])
            found[row] = min(found[row], luck * (1 if statistic in (SUM, MEAN) else _OTHER_TRIES), 1)
    return found


def is_stale(row: Floats, above: Floats) -> bool:
    """Whether two or more numbers are all near the means or the sums, as if those skipped a few rows."""
    total, mean = _statistics(above, False)[0]
    offsets = np.nan_to_num(np.abs(above - mean))
    reach = np.maximum(offsets.max(axis=0) / (len(above) - 1), offsets.mean(axis=0) / 3)
    far = np.abs(row - mean) > reach * 1.001, np.abs(row - total) > np.abs(total) / 3
    return bool((np.isfinite(row) & (reach > 0)).sum() > 1 and not (far[0].any() and far[1].any()))


def _luck(row: Floats, above: Floats, reach: Floats) -> float:
    distances = np.abs(above - row)
    near: Flags = distances <= reach
    farthest, width = np.fmax.reduce(distances), np.fmax.reduce(above) - np.fmin.reduce(above)
    shares = np.maximum(near.sum(axis=0) / (~np.isnan(above)).sum(axis=0), 2 * reach / farthest)
    if len(above) >= _KNOWN_RANGE:  # a value far beyond the others is rarer still
        shares *= np.where(width > 0, np.minimum(width / farthest, 1), 1)
    is_replicate = near.all(axis=1).any()  # which agrees in every column at once
    return 1.0 if is_replicate else float(np.prod(shares.clip(max=1)))
