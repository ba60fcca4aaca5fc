"""The saved model: versioned JSON that holds data and formula text, never code."""

import hashlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symtask.algorithms.protocol import Rival
from symtask.data.files.disk import read_bytes, write_bytes
from symtask.data.tables.dates import ORDERS, SECONDS_IN
from symtask.data.tables.encoding import Column, Encoding
from symtask.data.tables.labels import plain_label
from symtask.data.tables.notation import Style
from symtask.data.tasks.inputs import Group
from symtask.errors import InputError
from symtask.expressions.parser import parse_program
from symtask.fitting.estimate import Estimate
from symtask.results.assessment import Assessment
from symtask.results.formula import Formula
from symtask.results.law import Law
from symtask.results.law_file import estimate_entry, law_entry, read_estimate, read_law, require
from symtask.results.links import LINKS
from symtask.results.migrations import upgrade
from symtask.results.task_model import TaskModel

FORMAT, VERSION = "symtask-model", 2
# Python's parser stops at 200 open brackets, so a formula of fewer nodes can always be read back.
_SURELY_READABLE = 200


class Contents(NamedTuple):
    models: dict[str, TaskModel]
    laws: list[Law]
    settings: dict[str, Any]
    transfer: Any  # a matrix, or None
    assessment: Assessment | None
    rivals: Sequence[Rival]


def write_model(path: str | os.PathLike[str], contents: Contents) -> None:
    models, (_, laws, settings, transfer, assessment, rivals) = contents.models.values(), contents
    encodings = {id(model.formula.encoding): model.formula.encoding for model in models}
    positions = {key: position for position, key in enumerate(encodings)}
    for formula in (
        formula for model in models for formula in model.front if formula.size >= _SURELY_READABLE
    ):
        parse_program(str(formula))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "settings": settings,
        "tables": [_table_entry(encoding) for encoding in encodings.values()],
        "tasks": [_stored_task(model, positions[id(model.formula.encoding)], bool(laws)) for model in models],
        "laws": [law_entry(law) for law in laws],
        "transfer": transfer and [list(map(finite, row)) for row in transfer],
        "rivals": [rival._asdict() for rival in rivals],
        "test": assessment and test_entry(assessment),
    }
    text = json.dumps(document | {"checksum": checksum(document)}, indent=1, allow_nan=False)
    write_bytes(Path(path), f"{text}\n".encode())


def checksum(document: dict[str, Any]) -> str:
    """Of the content, so that other line ends or indentation do not count as an edit."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _stored_task(model: TaskModel, table: int, with_laws: bool) -> dict[str, Any]:
    entry: dict[str, Any] = task_entry(model)
    entry |= {"table": table, "ranges": model.ranges, "row_noun": model.row_noun}
    for item, formula in zip(entry["front"], model.front, strict=True):
        if formula.law is not None and with_laws:
            item["law"] = formula.law
        elif formula.estimate:
            item["estimate"] = estimate_entry(formula.estimate)
    return entry


def task_entry(model: TaskModel) -> dict[str, Any]:
    return {
        "name": model.name,
        "source": model.source,
        "target": model.target,
        "group": model.group and model.group._asdict(),
        "rows": model.rows,
        "outliers": list(model.outliers),
        "missed": list(model.missed),
        "drifts": model.drifts,
        "classes": list(map(plain_label, model.formula.classes)),
        "link": model.formula.link if model.formula.classes else None,
        "chosen": model.chosen,
        "front": [formula_entry(formula) for formula in model.front],
    }


def formula_entry(formula: Formula) -> dict[str, Any]:
    return {"formula": str(formula), "size": formula.size, "scores": _scores_entry(formula.scores)}


def test_entry(assessment: Assessment) -> dict[str, Any]:
    scores = {source: _scores_entry(scores) for source, scores in assessment.scores.items()}
    return {"rows": assessment.rows, "scores": scores}


def _scores_entry(scores: Mapping[str, float]) -> dict[str, float | None]:
    return {name: finite(score) for name, score in scores.items()}


def _scores(entry: dict[str, Any]) -> dict[str, float]:
    return {name: math.nan if score is None else float(score) for name, score in entry.items()}


def _table_entry(encoding: Encoding) -> dict[str, Any]:
    columns = [
        {key: value for key, value in column._asdict().items() if value not in (None, (), False)}
        | {"style": {key: value for key, value in column.style._asdict().items() if value is not None}}
        for column in encoding.columns
    ]
    return {"header": encoding.header, "columns": columns, "named": encoding.named, "layout": encoding.layout}


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def read_model(path: str | os.PathLike[str]) -> Contents:
    content, name = read_bytes(Path(path)), repr(os.fspath(path))
    try:
        document = json.loads(content)
    except ValueError, RecursionError:
        raise InputError(f"{name} is not a symtask model, or is cut short: it is not valid JSON.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a symtask model.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{name} has model format {version}, and this symtask reads {VERSION}; upgrade symtask."
        )
    if document.pop("checksum", None) != checksum(document):
        raise InputError(f"{name} was edited or damaged after it was saved: its checksum does not match.")
    try:
        upgrade(document)
        encodings = [_encoding(entry) for entry in document["tables"]]
        tasks, models, laws = (
            {entry["name"]: entry for entry in document["tasks"]},
            dict[str, TaskModel](),
            list[Law](),
        )
        for entry in document["laws"]:
            first = tasks[next(iter(entry["tasks"]))]
            group = first["group"] and first["group"]["column"]
            laws.append(read_law(len(laws), entry, encodings[first["table"]].inputs, group, models))
        estimates = [law.estimates for law in laws]
        models |= {name: _model(entry, encodings[entry["table"]], estimates) for name, entry in tasks.items()}
        require(
            0 < len(models) == len(document["tasks"])
            and all(each.keys() <= models.keys() for each in estimates)
        )
        transfer = document["transfer"]
        if transfer is not None:
            transfer = np.array(transfer, float).reshape(len(models), len(models))
        assessment = None
        if test := document["test"]:
            scores = {source: _scores(entry) for source, entry in test["scores"].items()}
            require(all(each["rows"] + each["unpredicted"] >= 0 for each in scores.values()))
            assessment = Assessment(
                str(test["rows"]), scores, {name: each.chosen for name, each in models.items()}
            )
        rivals = [
            Rival(
                str(each["task"]), str(each["form"]), each["name"] and str(each["name"]), float(each["nats"])
            )
            for each in document["rivals"]
        ]
        return Contents(models, laws, dict(document["settings"]), transfer, assessment, rivals)
    except ValueError, TypeError, LookupError, AttributeError, StopIteration, OverflowError:
        raise InputError(f"{name} is damaged: its contents do not form a model.") from None


def _encoding(entry: dict[str, Any]) -> Encoding:
    columns = [
        Column(**fields | {"levels": tuple(fields.get("levels", ())), "style": Style(**fields["style"])})
        for fields in entry["columns"]
    ]
    require(all(column.name in entry["header"] and column.unit in (None, *SECONDS_IN) for column in columns))
    texts = [*entry["header"], *entry["layout"], *(level for column in columns for level in column.levels)]
    require(all(isinstance(text, str) for text in texts))
    for column in columns:
        require(column.origin is None or bool(column.unit and datetime.fromisoformat(column.origin)))
        decimal, _, dates, century = column.style
        require(
            decimal in (None, ".", ",") and dates in (None, *ORDERS) and century in (None, *range(1800, 2200))
        )
    return Encoding(tuple(entry["header"]), tuple(columns), bool(entry["named"]), tuple(entry["layout"]))


def _model(entry: dict[str, Any], encoding: Encoding, laws: list[dict[str, Estimate]]) -> TaskModel:
    classes, link = tuple(entry["classes"]), entry["link"] or LINKS[0]
    front = []
    for item in entry["front"]:
        program = parse_program(item["formula"], encoding.inputs)
        require(len(program.outputs) == (len(classes) - 1 if classes else 1) and link in LINKS)
        estimate = read_estimate(item["estimate"], encoding.inputs) if "estimate" in item else None
        estimate = laws[item["law"]][entry["name"]] if "law" in item else estimate
        scores = _scores(({} if classes else {"rmse": None, "r2": None}) | item["scores"])
        front.append(Formula(program, encoding, classes, link, scores, estimate, item.get("law")))
    group = Group(**entry["group"]) if entry["group"] else None
    require(all(isinstance(entry[key], str) for key in ("name", "source", "target", "row_noun")))
    require(group is None or (group.column in encoding.header and isinstance(group.label, str)))
    require(type(entry["chosen"]) is int and 0 <= entry["chosen"] < len(front))
    return TaskModel(
        entry["name"],
        tuple(front),
        entry["chosen"],
        int(entry["rows"]),
        entry["source"],
        entry["target"],
        group,
        {name: (float(low), float(high)) for name, (low, high) in entry["ranges"].items()},
        tuple(map(int, entry["outliers"])),
        tuple(map(int, entry["missed"])),
        entry["row_noun"],
        bool(entry["drifts"]),
    )
