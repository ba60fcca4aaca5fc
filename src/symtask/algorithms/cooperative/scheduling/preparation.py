"""The rows that the default search works on, where those are not simply the user's."""

from dataclasses import replace

import numpy as np

from symtask.algorithms.protocol import Settings
from symtask.data.tasks.copies import with_copies_counted_once
from symtask.data.tasks.dataset import Dataset

# Beyond so many rows for each of the rare class, and so many in all, the common class tells little more.
CONTROLS_PER_CASE, LEAST_CONTROLS = 10, 2000


def _with_common_class_thinned(dataset: Dataset) -> Dataset:
    """A sample of the rows would hardly hold the rare class. The rows that stay weigh for those that go."""
    if len(dataset.classes) != 2:
        return dataset
    cases, controls = sorted((np.flatnonzero(dataset.target == label) for label in (0, 1)), key=len)
    most = max(CONTROLS_PER_CASE * len(cases), LEAST_CONTROLS)
    if len(controls) < 2 * most:
        return dataset
    # Evenly spaced among sorted rows, so that the sample is like them all, in whatever order they came.
    controls = controls[np.lexsort(dataset.columns[:, controls])]
    kept = controls[((np.arange(most) + 0.5) * len(controls) / most).astype(np.int64)]
    thinned = dataset.subset(np.concatenate([cases, kept]))
    thinned.weights[len(cases) :] *= dataset.weights[controls].sum() / dataset.weights[kept].sum()
    return replace(thinned, multiplicity=dataset.observations / thinned.rows)


def prepared(dataset: Dataset, settings: Settings) -> Dataset:
    if not settings.form or settings.form.holes:
        dataset = _with_common_class_thinned(with_copies_counted_once(dataset))
    return settings.constraints.with_anchor_rows(dataset) if settings.constraints else dataset
