"""One formula for several tasks, with each task's constants."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from symtask.algorithms.protocol import Findings
from symtask.data.tables.encoding import Column
from symtask.data.tasks.prepare import Prepared
from symtask.expressions.program import Program
from symtask.expressions.text import to_text
from symtask.expressions.tree import Symbol, substitute
from symtask.fitting.estimate import Estimate, SharedLaw, fresh_names
from symtask.results.formula import Formula
from symtask.results.task_model import TaskModel


@dataclass(eq=False, repr=False)
class Law:
    """A form with named constants. Their standard errors take the form to be right."""

    number: int  # its place among the result's laws
    shared: SharedLaw
    models: Mapping[str, TaskModel]  # all those of the result
    guests: dict[str, Estimate] = field(default_factory=dict)  # the tasks that were calibrated later

    def __repr__(self) -> str:
        return f"Law({str(self.form)!r})"

    @property
    def name(self) -> str | None:
        """Of the standard form that it is."""
        return self.shared.name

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
        return tuple(name for name in self.estimates if self.models[name].formula.law == self.number)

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
    laws, fronts = [], dict(zip((task.dataset.name for task in prepared), findings.fronts, strict=True))
    named = {task.dataset.name: task for task in prepared}
    for law in findings.laws:
        tasks = [named[name] for name in law.estimates]
        columns = {name for task in tasks for name in (*task.encoding.header, task.target)}
        fresh = fresh_names([*columns, *tasks[0].encoding.inputs, *law.typical.names])
        law = _renamed(law, {name: next(fresh) if name in columns else name for name in law.typical.names})
        for name in law.members:
            estimates = list(fronts[name].estimates)
            estimates[fronts[name].chosen] = law.estimates[name]
            fronts[name] = replace(fronts[name], estimates=tuple(estimates))
        laws.append(law)
    return replace(findings, fronts=tuple(fronts.values()), laws=tuple(laws))


def _renamed(law: SharedLaw, names: Mapping[str, str]) -> SharedLaw:
    form = substitute(law.typical.form, {old: Symbol(new) for old, new in names.items()})

    def new(constants: Iterable[str]) -> tuple[str, ...]:
        return tuple(names[name] for name in constants)

    def estimate(old: Estimate) -> Estimate:
        return replace(old, form=form, names=new(old.names), undetermined=new(old.undetermined))

    return replace(
        law,
        typical=estimate(law.typical),
        estimates={name: estimate(each) for name, each in law.estimates.items()},
        trends={names[name]: trend for name, trend in law.trends.items()},
        made_common=new(law.made_common),
        unidentified=new(law.unidentified),
    )


def laws_for(source: str, laws: Sequence[Law]) -> list[Law]:
    """The laws that know how the groups of a task differ. New groups are predicted from the first."""
    found = [
        law for law in laws if sum(law.models[name].source == source for name in law.shared.estimates) > 1
    ]
    return sorted(found, key=lambda law: bool(law.shared.members))
