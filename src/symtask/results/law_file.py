"""Estimates and laws as the plain values of a model file."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from symtask.arrays import Floats
from symtask.expressions.parser import parse
from symtask.expressions.text import to_text
from symtask.expressions.tree import symbols
from symtask.fitting.constraints import Anchor, ConstraintChecker, Constraints
from symtask.fitting.estimate import Estimate, SharedLaw
from symtask.fitting.noise import Noise, Profile, Scatter
from symtask.results.law import Law
from symtask.results.task_model import TaskModel


def require(condition: object) -> None:
    if not condition:
        raise ValueError


def plain(values: Any) -> list[Any]:
    """A flat list. JSON has no infinity or NaN, so those are text."""
    return [
        value if math.isfinite(value) else str(value) for value in np.ravel(values).astype(float).tolist()
    ]


def _array(values: list[Any], *shape: int) -> Floats:
    return np.array([float(value) for value in values]).reshape(shape)


def _form_entry(estimate: Estimate) -> dict[str, Any]:
    scatter = estimate.noise.scatter
    return {
        "form": to_text(estimate.form),
        "constants": list(estimate.names),
        "signs": plain(estimate.signs),
        "scatter": {
            "power": scatter.power,
            "bias": scatter.bias,
            "mixture": scatter.mixture,
            **scatter.profile._asdict(),
        },
    }


def _fit_entry(estimate: Estimate) -> dict[str, Any]:
    noise = estimate.noise
    return {
        "values": plain(estimate.values),
        "rounded": plain(estimate.rounded),
        "covariance": plain(estimate.covariance),
        "noise": plain([noise.additive, noise.relative, noise.degrees]),
        "target_sign": noise.scatter.sign,
        "undetermined": list(estimate.undetermined),
        "rivals": [{"chance": chance, "formula": to_text(formula)} for chance, formula in estimate.rivals],
    }


def estimate_entry(estimate: Estimate) -> dict[str, Any]:
    return _form_entry(estimate) | _fit_entry(estimate)


def _scatter(entry: dict[str, Any], inputs: Collection[str]) -> Scatter:
    knots, factors, mixture = (tuple(map(float, entry[key])) for key in ("knots", "factors", "mixture"))
    require(len(knots) == len(factors) > 0 and mixture and entry["along"] in (None, *inputs))
    return Scatter(
        float(entry["power"]),
        float(entry["bias"]),
        profile=Profile(entry["along"], knots, factors),
        mixture=mixture,
    )


def _constraints_entry(checker: ConstraintChecker) -> dict[str, Any]:
    rules = checker.constraints
    return {
        "directions": dict(rules.directions),
        "bounds": plain([rules.low, rules.high]),
        "anchors": [{"inputs": dict(anchor.inputs), "value": anchor.value} for anchor in rules.anchors],
        "ranges": dict(zip(checker.names, checker.box.tolist(), strict=True)),
        "size": checker.size,
    }


def _checker(entry: dict[str, Any], inputs: Collection[str]) -> ConstraintChecker:
    """Banned nestings concern only the form, which new groups leave as it is."""
    require(entry["ranges"].keys() == {*inputs})
    low, high = _array(entry["bounds"], 2).tolist()
    anchors = tuple(Anchor(dict(each["inputs"]), float(each["value"])) for each in entry["anchors"])
    return ConstraintChecker(
        Constraints(dict(entry["directions"]), low, high, anchors), entry["ranges"], float(entry["size"])
    )


def read_estimate(entry: dict[str, Any], inputs: Collection[str], like: Estimate | None = None) -> Estimate:
    """`like` gives the form, where several estimates share one."""
    names = like.names if like else tuple(entry["constants"])
    count = len(names)
    require(all(isinstance(name, str) and name not in inputs for name in names) and len(set(names)) == count)
    form = like.form if like else parse(entry["form"], {*inputs, *names})
    read = {*symbols(form)} - {*names}
    scatter = like.noise.scatter if like else _scatter(entry["scatter"], read)
    additive, relative, degrees = _array(entry["noise"], 3).tolist()
    require({*entry["undetermined"]} <= {*names})
    return Estimate(
        form,
        names,
        _array(entry["values"], count),
        like.signs if like else _array(entry["signs"], count),
        _array(entry["covariance"], count, count),
        Noise(additive, relative, degrees, scatter._replace(sign=float(entry["target_sign"]))),
        _array(entry["rounded"], count),
        float(entry["between_degrees"]) if "between_degrees" in entry else None,
        tuple(entry["undetermined"]),
        tuple((float(each["chance"]), parse(each["formula"], read)) for each in entry["rivals"]),
    )


def law_entry(law: Law) -> dict[str, Any]:
    shared = law.shared
    return estimate_entry(shared.typical) | {
        "between_degrees": shared.typical.between_degrees,
        "per_task": list(law.per_task),
        "bounds": plain(shared.bounds),
        "spreads": plain(shared.spreads),
        "shared_covariance": plain(shared.shared_covariance),
        "trends": law.trends,
        "unidentified": list(shared.unidentified),
        "name": shared.name,
        "family": shared.family,
        "made_common": list(shared.made_common),
        "constraints": shared.checker and _constraints_entry(shared.checker),
        "members": list(shared.members),
        "tasks": {name: _fit_entry(estimate) for name, estimate in shared.estimates.items()},
        "calibrated": {name: _fit_entry(estimate) for name, estimate in law.guests.items()},
    }


def read_law(
    number: int,
    entry: dict[str, Any],
    inputs: Collection[str],
    group: str | None,
    models: Mapping[str, TaskModel],
) -> Law:
    typical = read_estimate(entry, inputs)
    count, covariates = len(typical.names), [*inputs, *filter(None, [group])]
    fitted, guests = (
        {name: read_estimate(fit, inputs, typical) for name, fit in entry[key].items()}
        for key in ("tasks", "calibrated")
    )
    require({*entry["per_task"], *entry["trends"], *entry["unidentified"]} <= {*typical.names})
    require({*entry["members"]} <= fitted.keys())
    shared = SharedLaw(
        typical=typical,
        per_task=tuple(name in entry["per_task"] for name in typical.names),
        bounds=_array(entry["bounds"], count, 2),
        spreads=_array(entry["spreads"], count),
        shared_covariance=_array(entry["shared_covariance"], count, count),
        trends={name: parse(text, covariates) for name, text in entry["trends"].items()},
        estimates=fitted,
        members=tuple(entry["members"]),
        unidentified=tuple(entry["unidentified"]),
        name=entry["name"] and str(entry["name"]),
        family=str(entry["family"]),
        made_common=tuple(entry["made_common"]),
        checker=entry["constraints"] and _checker(entry["constraints"], inputs),
    )
    return Law(number, shared, models, guests)
