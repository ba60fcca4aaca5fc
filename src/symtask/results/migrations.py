"""Brings the model files of earlier releases to the present format."""

from typing import Any


def upgrade(document: dict[str, Any]) -> None:
    if document["version"] == 1:
        document["rivals"] = []
        for task in document["tasks"]:
            task["missed"] = []
        for table in document["tables"]:
            table |= {"named": True, "layout": []}
            for column in table["columns"]:
                column["style"] = {}
        _upgrade_estimates(document)


def _upgrade_estimates(document: dict[str, Any]) -> None:
    """Format 1 has bands of one shape, and its laws do not know their constraints."""
    fronts = (item for task in document["tasks"] for item in task["front"])
    forms = [*document["laws"], *(item["estimate"] for item in fronts if "estimate" in item)]
    fits = [fit for law in document["laws"] for key in ("tasks", "calibrated") for fit in law[key].values()]
    for entry in forms:
        entry["scatter"] = {
            "power": 1,
            "bias": 0,
            "mixture": [1],
            "along": None,
            "knots": [0],
            "factors": [1],
        }
    for entry in forms + fits:
        entry |= {"target_sign": 0, "undetermined": [], "rivals": []}
    for law in document["laws"]:
        law |= {"made_common": [], "constraints": None, "name": None}
