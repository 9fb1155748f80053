"""A document's field values: proposed by a model, confirmed by a reviewer, written to properties."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...connectors.alfresco import Forbidden, Gone, Node, TooLarge
from ...extraction import Document, Unreadable
from ...models.fields import MAX_VALUE_CHARACTERS, Kind, meanings
from ..errors import Problem
from ..ledger import cache
from ..ledger.queue import Record
from ..outcomes import Status, Stop
from ..services import Services
from . import definitions
from .definitions import Definition
from .evidence import text_of
from .serving import FieldModels

Values = dict[str, dict[str, Any]]
"""What `pgh:fields` holds: each field's `value`, `text`, `confidence`, place, and whether `confirmed`."""


class Fields:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.models = FieldModels(services.ledger)

    async def extract(self, label: str, document: Document) -> Values | None:
        """None, and nothing more is read, for a type without a field model."""
        model = await self.models.of(label)
        if model is None or not (fields := await self._services.ledger.read(definitions.get, label)):
            return None
        text = await self._services.contents.compute(lambda: text_of(document))
        found = await self._services.contents.compute(lambda: model.describe(text))
        return self._under(fields, found)

    async def proposed(self, record: Record, label: str) -> Values:
        """The values for a document as that type: those of its proposal, or else extracted now."""
        if label == record.proposed_type and record.fields:
            return self._under(await self._services.ledger.read(definitions.get, label), record.fields)
        if record.verdict != Status.UNREADABLE and await self.models.of(label):
            # A document that cannot be read can still be given its type.
            with suppress(Stop, Unreadable, Gone, Forbidden, TooLarge):
                return await self._extract_now(record, label)
        return {}

    async def _extract_now(self, record: Record, label: str) -> Values:
        contents = self._services.contents
        async with contents.open(record.node_id) as (content, document):
            if content.hash != record.content_hash:
                return {}
            values = await self.extract(label, document)
            if document.changed and await contents.compute(lambda: contents.may_keep(document)):
                await self._services.ledger.write(
                    cache.put, content.hash, contents.fingerprint, document.dump()
                )
        return values or {}

    async def confirm(self, record: Record, label: str, entered: Mapping[str, str]) -> Values | None:
        """The values that a decision carries. Only those `entered` are confirmed; an empty one clears."""
        fields = {field.name: field for field in await self._services.ledger.read(definitions.get, label)}
        if unknown := entered.keys() - fields.keys():
            raise Problem(f"{label} has no field called {min(unknown)}.")
        values = await self.proposed(record, label) if fields else {}
        for name, typed in entered.items():
            shown = values.pop(name, None)
            if typed := " ".join(typed.split()):
                values[name] = self._typed(fields[name], typed, shown)
            elif shown and not shown["value"]:
                values[name] = shown  # It is still unclear, and stays on the node as it is printed.
        return values or None

    async def properties(self, node: Node, label: str, values: Mapping[str, Any] | None) -> dict[str, Any]:
        """The mapped properties that are still empty, for values that are confirmed or sure."""
        if not values:
            return {}
        filled = {}
        for field in await self._services.ledger.read(definitions.get, label):
            found = values.get(field.name)
            if not (field.property and found and found["value"]) or field.present_value(node) is not None:
                continue
            trusted = (
                found.get("confirmed") or found["confidence"] >= self._services.settings.field_confidence
            )
            # The field's kind may have changed since the value was found.
            with suppress(ValueError):
                if trusted and (stored := field.to_property(found["value"])) is not None:
                    filled[field.property] = stored
        return filled

    def meanings(self, field: Definition, text: str) -> list[str]:
        return meanings(field.kind, text, self._services.settings.locale)

    def _under(self, fields: list[Definition], found: Values) -> Values:
        """Values as today's definitions and locale read them, which a model may predate."""
        values = {}
        for field in fields:
            if entry := found.get(field.name):
                readings = self.meanings(field, entry["text"])
                values[field.name] = entry | {"value": readings[0] if len(readings) == 1 else None}
        return values

    def _typed(self, field: Definition, typed: str, shown: dict[str, Any] | None) -> dict[str, Any]:
        if len(typed) > MAX_VALUE_CHARACTERS or "\0" in typed:
            raise Problem(f"{field.name} takes plain text of at most {MAX_VALUE_CHARACTERS} characters.")
        if shown and typed in self.meanings(field, shown["text"]):
            entry = shown | {"value": typed}
        else:
            readings = self.meanings(field, typed)
            if len(readings) > 1:
                raise Problem(
                    f"{field.name}: {typed} can mean {' or '.join(readings)}. {_ADVICE[field.kind]}"
                )
            if not readings:
                raise Problem(f"{field.name}: {typed} is no {field.kind}. {_ADVICE[field.kind]}")
            entry = {"value": readings[0], "text": typed, "confidence": 1.0}
        if field.to_property(entry["value"]) is None:
            raise Problem(f"{field.name}: {field.property} holds whole numbers, and {typed} does not fit.")
        return entry | {"confirmed": True}


_ADVICE = {
    Kind.DATE: "Write it like 2025-12-31.",
    Kind.AMOUNT: "Write it like 1234.50, with no thousands separator and two or four decimals.",
}
