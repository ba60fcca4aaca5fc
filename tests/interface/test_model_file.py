import copy
import json
import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from straight_lines import StraightLines

from symtask import InputError, SymtaskWarning, Task, load, search
from symtask.results.model_file import checksum

SAVED = Path(__file__).parent / "data" / "model_version_1.json"
LAW = SAVED.with_name("law_version_1.json")
ROWS = pd.DataFrame({"site": ["b", "007"], "rain %": [4, 9], "soil": ["clay", "sand"], "day": "2024-01-11"})


def test_a_model_of_version_1_keeps_its_predictions():
    result = load(SAVED)
    assert result.predict(ROWS).to_dict("list") == {
        "yield": [3 * 2 + 10, 0.5 * 81 + 2],
        "grade": ["low", "high"],
        "flooded": [False, True],
    }
    odds = np.exp([0, -2, -1])
    assert result["grade"].predict_proba(ROWS)[0] == pytest.approx(odds / odds.sum())


def test_a_law_of_version_1_keeps_its_predictions_and_intervals():
    result = load(LAW)
    with pytest.warns(SymtaskWarning, match="not seen in training, '60'"):
        fitted, calibrated, new = result.predict({"temp": [20, 56, 60], "time": [1] * 3}, 0.9).to_numpy()
    assert fitted == pytest.approx([10.2 * np.exp(-0.0836), 9.2246, 9.5393], 1e-4)
    assert calibrated == pytest.approx([10.32 * np.exp(-0.22), 8.0663, 8.4977], 1e-4)
    assert new == pytest.approx([7.9473, 5.99, 10.42], 0.02)
    assert result.laws[0].members[-1] == "56" and result.test_errors.loc["conc", "rows"] == 12


def test_a_row_where_the_formula_is_undefined_gets_nan_and_a_warning():
    with pytest.warns(SymtaskWarning, match="No prediction for 1 row, first in data row 2"):
        values = load(SAVED)["yield[b]"].predict(ROWS.assign(**{"rain %": [4, -1]}))
    assert values.tolist() == pytest.approx([16, np.nan], nan_ok=True)


def test_saving_loses_nothing_and_keeps_a_choice(study, tmp_path):
    X = study[["subject", "dose", "time"]]
    result = search(Task("conc", X, study["conc"], group="subject"), algorithm=StraightLines())
    assert result["007"].choose(size=8) is result["007"].front[1]
    result["Zoë"].choose(result["Zoë"].front[0])
    result.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert [model.chosen for model in again.values()] == [1, 0]
    assert (dict(again), str(again), again.settings) == (dict(result), str(result), result.settings)
    assert again.predict(X).equals(result.predict(X)) and again.transfer.equals(result.transfer)


def test_other_line_ends_and_indentation_are_no_edit(tmp_path):
    text = json.dumps(json.loads(SAVED.read_text()), indent=4).replace("\n", "\r\n")
    (tmp_path / "model.json").write_bytes(text.encode("utf-8-sig"))
    assert dict(load(tmp_path / "model.json")) == dict(load(SAVED))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:300], "cut short"),
        (lambda text: "[1]", "not a symtask model"),
        (lambda text: text.replace("0.5*", "0.6*"), "edited or damaged"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "format 99.*upgrade"),
    ],
)
def test_a_changed_file_is_refused(tmp_path, change, cause):
    (tmp_path / "model.json").write_text(change(SAVED.read_text()))
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "model.json")


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
@pytest.mark.parametrize("saved", [SAVED, LAW], ids=["formulas", "law"])
def test_any_content_with_a_right_checksum_works_or_is_refused(tmp_path, saved):
    chance, original, refused = random.Random(0), json.loads(saved.read_text()), 0
    rows = ROWS.assign(temp=[20, 60], time=1)
    del original["checksum"]
    for _ in range(200):
        holder = document = copy.deepcopy(original)
        key = chance.choice(["tables", "tasks", "tasks", "laws", "laws", "test"])
        while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.9:
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice([None, -1, 99, 0.5, "", "x", [], [[]], {}, True])
        (tmp_path / "model.json").write_text(json.dumps(document | {"checksum": checksum(document)}))
        try:
            result = load(tmp_path / "model.json")
            assert str(result) and len(result.predict(rows, 0.9 if result.laws else None)) == 2
        except InputError:
            refused += 1
    assert refused > 75


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(InputError, match="no space left"):
        load(SAVED).save(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def without_one_key(holder):
    """Yields once for each key at any depth, while that key is absent. A list's first item stands for all."""
    for key in list(holder) if isinstance(holder, dict) else ():
        value = holder.pop(key)
        yield key
        holder[key] = value
    for value in list(holder.values()) if isinstance(holder, dict) else holder[:1]:
        if isinstance(value, dict | list):
            yield from without_one_key(value)


@pytest.mark.parametrize("saved", [SAVED, LAW], ids=["formulas", "law"])
def test_a_missing_key_gets_one_sentence_unless_it_is_not_needed(command, saved):
    load(saved).save("model.json")
    document, refused = json.loads(Path("model.json").read_text()), 0
    del document["checksum"]
    for key in without_one_key(document):
        Path("model.json").write_text(json.dumps(document | {"checksum": checksum(document)}))
        for flags in ("", "--front", "--json"):
            status, _, err = command(f"show model.json {flags}")
            assert (status, err.count("\n")) in ((0, 0), (2, 1)), key
            if status:
                refused += 1
                break
    assert refused > 25
