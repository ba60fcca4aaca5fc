"""Files that a released symtask wrote open whole. The expected bands are those that it gave."""

from pathlib import Path

import numpy as np
import pytest

from symtask import Task, load

pytestmark = pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
DATA = Path(__file__).parent / "data"
BANDS = {
    "constrained_law_version_1.json": (
        {"temp": [30, 50, 55], "time": [12, 2, 3]},
        [
            [2.1266055063932936, 2.011065187125516, 2.2421458256610713],
            [6.720597835966956, 6.580610424838352, 6.8605852470955595],
            [4.828780022552551, 2.87395593970853, 8.192973666949015],
        ],
    ),
    "front_version_1.json": (
        {"x": [1, 20], "soil": ["clay", "sand"]},
        [
            [2.0, 1.8240259630850697, 2.1759740369149303],
            [357.77087639996637, 326.4609252556187, 389.08082754431405],
        ],
    ),
}


@pytest.mark.parametrize("name", BANDS)
def test_bands_stay_as_they_were_and_survive_saving_again(name, tmp_path):
    (rows, expected), released = BANDS[name], load(DATA / name)
    released.save(tmp_path / "again.json")
    again = load(tmp_path / "again.json")
    assert str(again) == str(released)
    for result in (released, again):
        np.testing.assert_allclose(result.predict(rows, interval=0.95), expected, 1e-9)


def test_a_released_law_keeps_its_gross_errors_and_takes_new_groups():
    result = load(DATA / "constrained_law_version_1.json")
    assert result[30].outliers == (12,) and "data row 12" in str(result)
    group = result.calibrate(Task("40", {"time": [1, 5, 10]}, 9 * np.exp(-0.16 * np.array([1, 5, 10]))))
    assert group.predict({"time": [0]}) == pytest.approx([9], 0.01)
