"""A type's fields, and the Alfresco properties that they fill."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from babel.numbers import format_decimal
from sqlalchemy import Connection, bindparam, select

from ...connectors.alfresco import Node, Property
from ...models.fields import MAX_FIELDS, Kind, find_locale
from ..errors import Problem
from ..labels import BUILT_IN_PREFIXES
from ..ledger import insert_into
from ..services import Services
from .tables import field_types

_TEXTS = ("d:text", "d:mltext")
_INTEGER_BITS = {"d:int": 31, "d:long": 63}
DATA_TYPES = {
    Kind.TEXT: _TEXTS,
    Kind.IDENTIFIER: (*_TEXTS, *_INTEGER_BITS),
    Kind.DATE: (*_TEXTS, "d:date", "d:datetime"),
    Kind.AMOUNT: (*_TEXTS, *_INTEGER_BITS, "d:double", "d:float"),
}
_STOCK_PROPERTIES = [
    Property(f"cm:{name}", name.capitalize(), "d:text", is_required=False, is_multi_valued=False)
    for name in ("title", "description", "author")
]
_NAME = re.compile(r"\w[\w .()/#-]{0,59}")
_GET = select(field_types.c.definitions).where(field_types.c.label == bindparam("label"))


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    kind: Kind
    property: str | None = None
    data_type: str | None = None
    is_multi_valued: bool = False

    def present_value(self, node: Node) -> Any:
        """What the node's property holds already, or None."""
        value = node.properties.get(self.property or "")
        value = next(iter(value), None) if isinstance(value, list) else value
        return None if value == "" else value

    def to_property(self, value: str) -> Any:
        """The value as the property stores it. None if it cannot."""
        stored: Any = value
        if self.data_type in ("d:date", "d:datetime"):
            stored = f"{value}T12:00:00.000Z"  # Noon shows as the same day in nearly every time zone.
        elif self.data_type in ("d:double", "d:float"):
            stored = float(value)
        elif self.data_type in _INTEGER_BITS:
            whole = re.fullmatch(r"(-?[0-9]+)(\.0+)?", value)
            if not whole or int(whole[1]).bit_length() > _INTEGER_BITS[self.data_type]:
                return None
            stored = int(whole[1])
        return [stored] if self.is_multi_valued else stored

    def printed_forms(self, stored: Any, locale: str) -> list[str]:
        """What to look for in a text, given the property's value. The likeliest comes first."""
        if self.data_type in ("d:date", "d:datetime"):
            moment = datetime.fromisoformat(stored).astimezone(UTC)
            days = [moment.date()]
            # Share stores a day as local midnight, which east of Greenwich is the evening before in UTC.
            if moment.hour > 12 and not (moment.minute % 15 or moment.second):
                days.insert(0, moment.date() + timedelta(1))
            return [day.isoformat() for day in days]
        if self.kind is Kind.AMOUNT and not isinstance(stored, str):
            place = find_locale(locale)
            return [format_decimal(Decimal(str(stored)), form, place) for form in ("0.00####", "0.######")]
        return [str(stored)]


def get(connection: Connection, label: str) -> list[Definition]:
    return _parse(connection.scalar(_GET, {"label": label}) or [])


def of_all_types(connection: Connection) -> dict[str, list[Definition]]:
    rows = connection.execute(select(field_types.c.label, field_types.c.definitions))
    return {row.label: _parse(row.definitions) for row in rows if row.definitions}


def _parse(entries: list[dict[str, Any]]) -> list[Definition]:
    return [replace(Definition(**entry), kind=Kind(entry["kind"])) for entry in entries]


def put(connection: Connection, label: str, definitions: Sequence[Definition]) -> None:
    values = {"definitions": [asdict(definition) for definition in definitions]}
    insert = insert_into(connection, field_types).values(label=label, **values)
    connection.execute(insert.on_conflict_do_update(index_elements=["label"], set_=values))


async def fillable_properties(services: Services, label: str) -> list[Property]:
    """The label's own properties and its ancestors', then title, description and author."""
    labels = services.labels
    await labels.refresh(label)
    classes = [labels.types[name] for name in labels.lineage(label) if name in labels.types]
    if label in services.settings.label_aspects and (aspect := await services.alfresco.aspect(label)):
        classes.append(aspect)
    own = {
        item.id: item
        for node_class in classes
        for item in node_class.properties
        if item.id.partition(":")[0] not in BUILT_IN_PREFIXES
        and any(item.data_type in fitting for fitting in DATA_TYPES.values())
    }
    return [
        item for item in [*own.values(), *_STOCK_PROPERTIES] if item.id != services.settings.label_property
    ]


async def define(services: Services, label: str, wanted: Sequence[Definition]) -> list[Definition]:
    """Replace a type's fields. The annotations of a field that goes are kept, in case it comes back."""
    properties = {item.id: item for item in await fillable_properties(services, label)}
    if len(wanted) > MAX_FIELDS:
        raise Problem(f"A type can have {MAX_FIELDS} fields.")
    checked: list[Definition] = []
    for field in wanted:
        name = " ".join(field.name.split())
        if not _NAME.fullmatch(name):
            raise Problem("A field's name has 1 to 60 letters, digits, spaces or . ( ) / # - _ in it.")
        if any(other.name.casefold() == name.casefold() for other in checked):
            raise Problem(f"Two fields are called {name}.")
        if not field.property:
            checked.append(Definition(name, field.kind))
            continue
        target = properties.get(field.property)
        if target is None:
            raise Problem(f"{label} has no property {field.property} that a field can fill.")
        if target.data_type not in DATA_TYPES[field.kind]:
            raise Problem(
                f"{target.id} is of type {target.data_type}, which a {field.kind} field cannot fill."
            )
        if any(other.property == target.id for other in checked):
            raise Problem(f"Two fields would fill {target.id}.")
        checked.append(Definition(name, field.kind, target.id, target.data_type, target.is_multi_valued))
    await services.ledger.write(put, label, checked)
    return checked
