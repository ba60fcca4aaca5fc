"""What the thesis says its experiments show."""

from collections.abc import Callable, Mapping

import numpy as np

from symtask.arrays import Floats
from symtask.studies.claims import ABOVE_ONE, BELOW_ONE, NEAR_ONE, Claim, Range
from symtask.studies.dulava.experiments import BLOAT_CONTROLS, POPULATION_CONTROLS, relative
from symtask.studies.dulava.problems import ASSIGNMENTS

# The first lines of the final errors: COMPARED at one budget, then MFO at three.
MFO, MULTIPLE, SO, SO_ALWAYS, MFO_IN_ALL = range(5)


def bloat_claims(heights: Floats) -> list[Claim]:
    """`heights` is (runs, BLOAT_CASES, generations)."""
    ends = heights[:, :, [0, -1]]
    growth, against = "mean height, last / first generation", "last mean height / that on Koza-1"
    rows: list[tuple[str, str, Range, Callable[[Floats], float]]] = [
        ("Without control, trees grow", growth, ABOVE_ONE, lambda h: h[0, 1] / h[0, 0]),
        ("They grow at constant fitness too", growth, ABOVE_ONE, lambda h: h[2, 1] / h[2, 0]),
        ("They grow less at constant fitness", against, BELOW_ONE, lambda h: h[2, 1] / h[0, 1]),
        ("They grow less on a constant target", against, BELOW_ONE, lambda h: h[1, 1] / h[0, 1]),
    ]
    return [Claim("5.1", text, measure, holds, ends, figure) for text, measure, holds, figure in rows]


def _having(names: Mapping[str, object], *parts: str) -> list[int]:
    return [i for i, name in enumerate(names) if any(part in f"<{name}>" for part in parts)]


def tuning_claims(errors: Mapping[str, Floats]) -> list[Claim]:
    """`errors[stage]` is (runs, settings, assignments, tasks) at the end of the budget."""

    def claim(stage: str, text: str, measure: str, holds: Range, figure: Callable[[Floats], float]) -> Claim:
        multitask = stage.startswith("MFO")
        section, subject = ("7.2.1", "MFO") if multitask else ("7.2.2", "SO")
        return Claim(
            section,
            f"{subject}: {text}",
            f"relative error, {measure}",
            holds,
            errors[stage],
            lambda means: figure(relative(means, multitask)),
        )

    def ratio(above: list[int], below: list[int]) -> Callable[[Floats], float]:
        return lambda scores: scores[above].mean() / scores[below].mean()

    def best(stage: str, names: Mapping[str, object], winner: str) -> Claim:
        place = list(names).index(winner)
        text, measure = f"the best setting is {winner}", "it / best other"
        return claim(stage, text, measure, BELOW_ONE, lambda s: s[place] / np.delete(s, place).min())

    bloat, sizes = BLOAT_CONTROLS, POPULATION_CONTROLS
    always = ratio(_having(bloat, "always"), _having(bloat, "on-height"))
    all_nodes, root = _having(bloat, "all-nodes"), _having(bloat, "root")
    large, small = _having(sizes, "<150,", "<200,"), _having(sizes, "<50,", "<100,")
    rare, often = _having(sizes, "<50, 0.3", "<100, 0.3"), _having(sizes, "<50, 0.9", "<100, 0.9")
    smallest, others = _having(sizes, "<50,"), _having(sizes, "<100,") + large
    return [
        claim("MFO bloat control", "Always beats On height", "Always / On height", BELOW_ONE, always),
        claim(
            "MFO bloat control",
            "All nodes beats Root in every pair",
            "All nodes / Root, worst pair",
            BELOW_ONE,
            lambda scores: (scores[all_nodes] / scores[root]).max(),
        ),
        best("MFO bloat control", bloat, "all-nodes, always, x, 10"),
        claim(
            "MFO population", "150 or 200 trees beat fewer", "more / fewer", BELOW_ONE, ratio(large, small)
        ),
        claim(
            "MFO population", "50 or 100 trees prefer a low rmp", "0.3 / 0.9", BELOW_ONE, ratio(rare, often)
        ),
        best("MFO population", sizes, "150, 0.6"),
        claim("SO bloat control", "Always brings no clear gain", "Always / On height", NEAR_ONE, always),
        best("SO bloat control", bloat, "all-nodes, on-height, 10, 10"),
        claim("SO population", "50 trees do poorly", "50 / more", ABOVE_ONE, ratio(smallest, others)),
        best("SO population", sizes, "150, 0.3"),
    ]


# section, assignment, its tasks that are meant, the claim, the two methods, and where their ratio should lie
_COMPARISONS: list[tuple[str, str, list[int], str, int, int, Range]] = [
    ("8.1.1", "Koza", [0], "auxiliary tasks help on the hardest task", MFO, SO, BELOW_ONE),
    ("8.1.1", "Koza", [0], "they help more than copies of it", MFO, MULTIPLE, BELOW_ONE),
    ("8.1.1", "Koza", [1], "MFO and SO are alike", MFO, SO, NEAR_ONE),
    ("8.1.1", "Koza", [2], "MFO and SO are alike", MFO, SO, NEAR_ONE),
    ("8.1.2", "Nguyen", [0, 1, 2], "MFO beats SO on each task", MFO, SO, BELOW_ONE),
    ("8.1.2", "Nguyen", [0, 1, 2], "Multiple beats SO on each task", MULTIPLE, SO, BELOW_ONE),
    ("8.1.2", "Nguyen", [], "MFO beats Multiple", MFO, MULTIPLE, BELOW_ONE),
    ("8.1.3", "Keijzer", [0, 1, 2], "SO beats MFO on each task", SO, MFO, BELOW_ONE),
    ("8.1.3", "Keijzer", [0, 1, 2], "SO beats Multiple on each task", SO, MULTIPLE, BELOW_ONE),
    ("8.1.3", "Keijzer", [], "Multiple beats MFO", MULTIPLE, MFO, BELOW_ONE),
    ("8.1.4", "Keijzer2", [0, 1, 2], "SO beats MFO on each task", SO, MFO, BELOW_ONE),
    ("8.1.4", "Keijzer2", [0, 1, 2], "Multiple beats MFO on each task", MULTIPLE, MFO, BELOW_ONE),
    ("8.1.4", "Keijzer2", [], "Multiple and SO are alike", MULTIPLE, SO, NEAR_ONE),
    ("8.2.1", "Koza", [0, 1, 2], "MFO beats SO on each task", MFO_IN_ALL, SO, BELOW_ONE),
    ("8.2.2", "Nguyen", [0, 1, 2], "MFO beats SO on each task", MFO_IN_ALL, SO, BELOW_ONE),
    ("8.2.3", "Keijzer", [0, 1, 2], "MFO beats SO on each task", MFO_IN_ALL, SO, BELOW_ONE),
    ("8.2.4", "Keijzer2", [0], "MFO and SO are alike", MFO_IN_ALL, SO, NEAR_ONE),
    ("8.2.4", "Keijzer2", [1, 2], "MFO beats SO on tasks 2 and 3", MFO_IN_ALL, SO, BELOW_ONE),
]


def comparison_claims(errors: Floats) -> list[Claim]:
    """`errors` is (runs, methods, assignments, tasks) at the end of the budget."""
    names, claims = ("MFO", "Multiple", "SO", "SO with Always", "MFO"), []
    for section, assignment, tasks, text, above, below, holds in _COMPARISONS:
        pair = errors[:, [above, below], list(ASSIGNMENTS).index(assignment)]
        runs = pair[..., tasks] if tasks else pair.mean(axis=-1, keepdims=True)
        subject = f"{assignment}-{tasks[0] + 1}" if len(tasks) == 1 else assignment
        over = "" if len(tasks) == 1 else ", worst task" if tasks else ", mean of tasks"
        measure = f"error, {names[above]} / {names[below]}{over}"
        claims.append(Claim(section, f"{subject}: {text}", measure, holds, runs, _worst_ratio))
    runs, measure = errors[:, [MFO_IN_ALL, SO]].mean(axis=-1), "compiled error, MFO / SO, worst assignment"
    return [
        *claims,
        Claim("8.2.5", "MFO beats SO on each assignment", measure, BELOW_ONE, runs, _worst_ratio),
    ]


def control_claims(errors: Floats) -> list[Claim]:
    """Section 8.2 again, when the methods differ in multitasking and not in local improvement."""
    means, measure = (
        errors[:, [MFO_IN_ALL, SO_ALWAYS]].mean(axis=-1, keepdims=True),
        "compiled error, MFO / SO with Always",
    )
    return [
        Claim(
            "8.2", f"{name}: MFO beats SO with Always", measure, BELOW_ONE, means[:, :, place], _worst_ratio
        )
        for place, name in enumerate(ASSIGNMENTS)
    ]


def _worst_ratio(pair: Floats) -> float:
    return float((pair[0] / pair[1]).max())
