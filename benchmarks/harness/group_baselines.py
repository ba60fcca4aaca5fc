"""What people do with grouped data today. Each takes tables with a column `group` and gives predictions."""

import re

import numpy as np
from scipy.optimize import least_squares

from benchmarks.harness.common import numpy_value
from benchmarks.harness.containment import contained
from benchmarks.harness.peers import Question, new_eggp, operon

SECONDS = 10
MOST_FORMS = 12
_NUMBER = re.compile(r"(?<![\w.])(?<!\*\* )(?<!\*\*)\d+\.?\d*(?:e[-+]?\d+)?")


def _split(train, tests, target):
    inputs = [name for name in train if name not in ("group", target)]
    for group, rows in train.groupby("group", sort=False):
        wanted = [(test["group"] == group).to_numpy() for test in tests]
        new = np.vstack(
            [test.loc[mask, inputs].to_numpy(float) for test, mask in zip(tests, wanted, strict=True)]
        )
        yield rows[inputs].to_numpy(float), rows[target].to_numpy(float), new, wanted


def _gather(groups, predictions, tests):
    out = [np.full(len(test), np.nan) for test in tests]
    for (*_, wanted), values in zip(groups, predictions, strict=True):
        parts = np.split(values, np.cumsum([mask.sum() for mask in wanted])[:-1])
        for column, mask, part in zip(out, wanted, parts, strict=True):
            column[mask] = part
    return out


def _eggp(seconds, groups):
    model = new_eggp(seconds, 20)
    model.fit_mvsr([X for X, *_ in groups], [y for _, y, *_ in groups])
    best = model.results.groupby("id").loss_train.max().idxmin()
    return [
        np.broadcast_to(model.evaluate_model_view(new, best, view), len(new))
        for view, (_, _, new, _) in enumerate(groups)
    ]


def eggp_views(train, tests, target):
    groups = list(_split(train, tests, target))
    return {"eggp": _gather(groups, contained(_eggp, SECONDS, groups), tests)}


def _refitted(text, groups):
    """The BIC and the predictions of one of Operon's formulas with all its numbers refitted to each group."""
    start, counter = [float(number) for number in _NUMBER.findall(text)], iter(range(len(text)))
    code = compile(_NUMBER.sub(lambda _: f"p[{next(counter)}]", text), "form", "eval")

    def value(p, X):
        return numpy_value(code, {"p": p} | {f"x{j}": line for j, line in enumerate(X.T)}) + np.zeros(len(X))

    errors, rows, predictions = 0.0, 0, []
    for X, y, new, _ in groups:
        fit = least_squares(
            lambda p, X=X, y=y: np.nan_to_num(value(p, X) - y).clip(-1e50, 1e50), start, max_nfev=60
        )
        errors, rows = errors + np.sum((value(fit.x, X) - y) ** 2), rows + len(y)
        predictions.append(value(fit.x, new))
    return np.nan_to_num(
        rows * np.log(errors) + len(start) * len(groups) * np.log(rows), nan=np.inf
    ), predictions


def _operon(seconds, groups):
    """Operon counts whole seconds, so with many groups it gets more than its share."""
    each, found = max(1, seconds // len(groups)), []
    for X, y, new, _ in groups:
        if len(y) > 2:
            front, chosen, _ = operon(each, Question(X, y, np.vstack([new, X[:1]]), size=21))
            found.append((front[chosen].predictions[:-1], front[chosen].text))
        else:
            found.append((np.full(len(new), y.mean()), "1.0"))
    refits = [_refitted(text, groups) for _, text in found[:MOST_FORMS]]
    return [predictions for predictions, _ in found], min(refits, key=lambda refit: refit[0])[1]


def operon_groups(train, tests, target):
    groups = list(_split(train, tests, target))
    alone, refitted = contained(_operon, SECONDS, groups)
    return {"Operon": _gather(groups, alone, tests), "Operon refit": _gather(groups, refitted, tests)}


def mean_square(predictions, truth):
    """A missing prediction is as bad as can be."""
    return float(
        np.nan_to_num(np.mean((np.asarray(predictions) - np.asarray(truth)) ** 2), nan=np.inf, posinf=np.inf)
    )
