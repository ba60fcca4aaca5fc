"""What a search is about to use."""

from collections.abc import Sequence

from symtask.data.tables.encoding import Column
from symtask.data.tasks.prepare import Prepared
from symtask.errors import counted, listed


def description(prepared: Sequence[Prepared]) -> str:
    sources: dict[str, list[Prepared]] = {}
    for each in prepared:
        sources.setdefault(each.source, []).append(each)
    alike: dict[str, list[str]] = {}
    for source, parts in sources.items():
        first, rows = parts[0], counted(round(sum(part.dataset.observations for part in parts)), "row")
        columns = [_column_text(column) for column in first.encoding.columns]
        inputs = ", ".join(columns[:10]) + (f" and {len(columns) - 10:,} more" if len(columns) > 10 else "")
        classes = f" ({counted(len(first.dataset.classes), 'class')})" if first.dataset.classes else ""
        groups = f" in {counted(len(parts), 'group')} of {first.group.column!r}" if first.group else ""
        alike.setdefault(f"{classes} from {inputs}, on {rows}{groups}", []).append(source)
    lines = [f"Fitting {listed(names)}{rest}." for rest, names in alike.items()]
    return "\n".join(lines if len(lines) <= 6 else [*lines[:5], f"Fitting {len(sources):,} targets in all."])


def _column_text(column: Column) -> str:
    detail = counted(len(column.levels), "label") if column.levels else column.meaning
    return repr(column.name) + (f" ({detail})" if detail else "")
