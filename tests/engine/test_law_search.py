"""The bookkeeping of a family's law searches."""

import numpy as np

from symtask.algorithms.cooperative.scheduling.state import SearchState
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.protocol import Settings
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.parser import parse


@np.errstate(all="ignore")
def test_a_side_that_a_new_split_replaced_is_not_reviewed():
    """Its last job can come back in the very epoch that replaces it, with a split of its own to make."""
    x, rng = np.linspace(1, 5, 20), np.random.default_rng(0)
    curves = [2 * x, 3 * x, *(k * np.sin(3 * x) for k in range(2, 8))]
    datasets = [
        Dataset(str(k), ("x",), x[None], y + rng.normal(0, 0.01, 20), np.ones(20))
        for k, y in enumerate(curves)
    ]
    [search] = SearchState(datasets, Settings(seed=0), Tuning()).laws
    for task in search.tasks:
        task.begin()
    [line], [wave] = (search.as_draft(parse(text)) for text in ("2.5*x", "2.5*sin(3.01*x)"))
    search.split(search.root, line, {0, 1, 2, 3})
    replaced = search.children[search.root][0]
    replaced.guests.append(wave)
    replaced.absorb(replaced.job((0,), 0)(datasets))
    replaced.spent = 5 * Tuning().first_law_review

    search.split(search.root, line, {0, 1})
    search.review(replaced)

    assert [annealer.members for annealer in search.annealers[1:]] == [(0, 1), (2, 3, 4, 5, 6, 7)]
    assert list(search.children) == [search.root]
