"""One formula for several tasks, with each task's constants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from symtask.algorithms.protocol import Findings
from symtask.api.formula import Formula
from symtask.api.task_model import TaskModel
from symtask.expressions.program import Program
from symtask.expressions.text import to_text
from symtask.expressions.tree import Symbol, substitute
from symtask.fitting.estimate import Estimate, SharedLaw, fresh_names
from symtask.tasks.encoding import Column
from symtask.tasks.prepare import Prepared


@dataclass(eq=False, repr=False)
class Law:
    """A form with named constants. Their standard errors take the form to be right."""

    shared: SharedLaw
    models: Mapping[str, TaskModel]  # all those of the result
    guests: dict[str, Estimate] = field(default_factory=dict)  # the tasks that were calibrated later

    def __repr__(self) -> str:
        return f"Law({str(self.form)!r})"

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {**self.shared.estimates, **self.guests}

    @property
    def example(self) -> TaskModel:
        """A task that the law was fitted to. All of them have the same inputs."""
        return self.models[next(iter(self.shared.estimates))]

    @property
    def form(self) -> Formula:
        """The constants are further inputs of this formula, after the table's columns."""
        encoding, typical = self.example.formula.encoding, self.shared.typical
        columns = (*encoding.columns, *(Column(name, constant=True) for name in typical.names))
        return Formula(
            Program((typical.form,)),
            replace(encoding, header=(*encoding.header, *typical.names), columns=columns),
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        """What the form and the trends read of a table."""
        return tuple(dict.fromkeys((*self.shared.typical.program.inputs, *self.shared.covariates)))

    @property
    def members(self) -> tuple[str, ...]:
        """The tasks that predict with this law. With none, it is kept only to predict new groups."""
        return tuple(
            name
            for name, estimate in self.estimates.items()
            if self.models[name].formula.estimate is estimate
        )

    @property
    def per_task(self) -> tuple[str, ...]:
        """The constants that differ between tasks."""
        return tuple(
            name for name, own in zip(self.shared.typical.names, self.shared.per_task, strict=True) if own
        )

    @property
    def trends(self) -> dict[str, str]:
        """Constants' typical values, as formulas of what is fixed within each group."""
        return {name: to_text(trend) for name, trend in self.shared.trends.items()}

    @property
    def unidentified(self) -> tuple[str, ...]:
        """The constants that the data cannot tell apart from the others."""
        return self.shared.unidentified

    @property
    def constants(self) -> pd.DataFrame:
        """A row for each task: the unrounded constants, then their standard errors."""
        values = self._table([estimate.values for estimate in self.estimates.values()])
        return values.join(self.standard_errors.add_suffix(" (s.e., conditional on the form)"))

    @property
    def standard_errors(self) -> pd.DataFrame:
        """Infinite for a constant that the data do not determine."""
        errors = self._table([estimate.standard_errors for estimate in self.estimates.values()])
        errors[list(self.unidentified)] = np.inf
        return errors

    def _table(self, rows: Sequence[object]) -> pd.DataFrame:
        index = pd.Index(list(self.estimates), name="task")
        return pd.DataFrame(np.array(rows), index, list(self.shared.typical.names))


def with_distinct_names(findings: Findings, prepared: Sequence[Prepared]) -> Findings:
    """Renames the constants that the search, which sees only inputs, called after another column."""
    laws, renamed = [], dict[int, Estimate]()
    named = {task.dataset.name: task for task in prepared}
    for law in findings.laws:
        tasks = [named[name] for name in law.estimates]
        columns = {name for task in tasks for name in (*task.encoding.header, task.target)}
        fresh = fresh_names([*columns, *tasks[0].encoding.inputs, *law.typical.names])
        names = {name: next(fresh) if name in columns else name for name in law.typical.names}
        form = substitute(law.typical.form, {old: Symbol(new) for old, new in names.items()})
        for estimate in (law.typical, *law.estimates.values()):
            renamed[id(estimate)] = replace(
                estimate,
                form=form,
                names=tuple(names.values()),
                undetermined=tuple(names[name] for name in estimate.undetermined),
            )
        laws.append(
            replace(
                law,
                typical=renamed[id(law.typical)],
                estimates={name: renamed[id(estimate)] for name, estimate in law.estimates.items()},
                trends={names[name]: trend for name, trend in law.trends.items()},
                made_common=tuple(names[name] for name in law.made_common),
                unidentified=tuple(names[name] for name in law.unidentified),
            )
        )
    fronts = (
        replace(front, estimates=tuple(renamed.get(id(each), each) for each in front.estimates))
        for front in findings.fronts
    )
    return replace(findings, fronts=tuple(fronts), laws=tuple(laws))


def laws_for(source: str, laws: Sequence[Law]) -> list[Law]:
    """The laws that know how the groups of a task differ. New groups are predicted from the first."""
    found = [
        law for law in laws if sum(law.models[name].source == source for name in law.shared.estimates) > 1
    ]
    return sorted(found, key=lambda law: bool(law.shared.members))
