"""Brings the model files of earlier releases to the present format."""

from typing import Any


def upgrade(document: dict[str, Any]) -> None:
    if document["version"] == 1:
        for task in document["tasks"]:
            task["missed"] = []
        for table in document["tables"]:
            table |= {"named": True, "layout": []}
            for column in table["columns"]:
                column["style"] = {}
