"""A study's results as a folder: summary.md, CSV tables and PNG figures."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from symtask.studies.claims import FEWEST_RUNS

DOTS_PER_INCH = 90
PALETTE_COLOURS = 128


@dataclass
class Report:
    title: str
    runs: int
    claims: pd.DataFrame
    sections: list[str] = field(default_factory=list)  # Markdown that follows the claims
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)

    def tally(self) -> str:
        counts = self.claims["verdict"].value_counts()
        verdicts = "reproduced", "not reproduced", "inconclusive"
        listing = ", ".join(f"{counts.get(verdict, 0)} {verdict}" for verdict in verdicts)
        warning = f" A verdict needs at least {FEWEST_RUNS} runs." if self.runs < FEWEST_RUNS else ""
        return f"{len(self.claims)} claims, {self.runs} runs: {listing}.{warning}"

    def summary(self) -> str:
        rule = (
            "A claim is reproduced if the whole bootstrap interval of its measure lies where the claim "
            "holds, not reproduced if none of it does, and otherwise inconclusive."
        )
        parts = [f"# {self.title}", f"{self.tally()} {rule}", claims_markdown(self.claims), *self.sections]
        return "\n\n".join(parts) + "\n"

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "summary.md").write_text(self.summary(), encoding="utf-8")
        for name, table in {"claims": self.claims, **self.tables}.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        for name, figure in self.figures.items():
            path = folder / f"{name}.png"
            figure.savefig(path, dpi=DOTS_PER_INCH)
            Image.open(path).convert("RGB").quantize(PALETTE_COLOURS, Image.Quantize.FASTOCTREE).save(path)


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if 1000 <= value < 1e6 else f"{value:.3g}"


def markdown(table: pd.DataFrame) -> str:
    lines = [list(table.columns), ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(number, line))} |" for line in lines)


def claims_markdown(claims: pd.DataFrame) -> str:
    figures = [
        number(ours) + ("" if pd.isna(low) else f" ({number(low)} to {number(high)})")
        for ours, low, high in claims[["ours", "low", "high"]].to_numpy()
    ]
    shown = claims.drop(columns=["low", "high"]).assign(ours=figures)
    return markdown(shown.rename(columns={"ours": "ours (95% interval)"}))


def long_table(values: Any, columns: list[str], **axes: Any) -> pd.DataFrame:
    """An array as a table, with a column for each of its first axes and then one for each of `columns`."""
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame(values.reshape(len(index), len(columns)), index, columns).reset_index()


def panels(rows: int, columns: int, width: float = 11.0, row_height: float = 3.0) -> tuple[Figure, Any]:
    figure = Figure((width, rows * row_height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def shared_legend(figure: Figure, columns: int = 6) -> None:
    """One legend below all the panels, from the labels of the first."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
