"""Trainable fields."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from ...connectors.alfresco import Node
from ...extraction import Document
from ..ledger.queue import Record
from ..services import Services


class Fields:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def extract(self, label: str, document: Document) -> dict[str, Any] | None:
        return None

    async def confirm(self, record: Record, label: str, entered: Mapping[str, str]) -> dict[str, Any] | None:
        return None

    async def properties(self, node: Node, label: str, values: Mapping[str, Any] | None) -> dict[str, Any]:
        return {}


def forget_annotations(connection: Connection, node_id: str) -> None:
    pass
