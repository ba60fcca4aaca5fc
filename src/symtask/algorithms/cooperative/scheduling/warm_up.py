"""A tiny search that calls every kernel, so that only the first fit ever waits for the compiler."""

from collections.abc import Callable, Sequence

import numpy as np

from symtask.algorithms.protocol import Form, Run, Settings
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.parser import parse

EPOCHS = 3


def warm_up(start: Callable[[Sequence[Dataset], Settings], Run]) -> None:
    x = np.linspace(1.0, 2.0, 8)
    tasks = [
        Dataset(str(slope), ("x",), x[None], slope * x + np.sin(40 * x) / 50, np.ones(8)) for slope in (1, 2)
    ]
    for form in (None, Form(parse("a*x"))):
        run = start(tasks, Settings(seed=0, share="law", form=form))
        for _ in range(EPOCHS):
            run.merge([job(tasks) for job in run.plan()])
        run.finish()
