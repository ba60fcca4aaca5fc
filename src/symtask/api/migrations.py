"""Brings the model files of earlier releases to the present format."""

from typing import Any


def upgrade(document: dict[str, Any]) -> None:
    if document["version"] == 1:
        for task in document["tasks"]:
            task["missed"] = []
