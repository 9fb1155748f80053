"""Each type's field models. The one promoted last serves."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from ..errors import Problem
from ..ledger import insert_into, now
from ..ledger.tables import AnyRow
from .tables import field_models

_model = field_models.c
_PROMOTED = (
    select(_model.version, _model.promoted_at)
    .where(_model.label == bindparam("label"), _model.promoted_at.is_not(None))
    .order_by(_model.promoted_at.desc())
    .limit(2)
)


def _promoted(connection: Connection, label: str) -> Sequence[AnyRow]:
    """The serving version, and the one before it."""
    return connection.execute(_PROMOTED, {"label": label}).all()


def serving(connection: Connection, label: str) -> str | None:
    return next((row.version for row in _promoted(connection, label)), None)


def of_type(connection: Connection, label: str) -> Sequence[AnyRow]:
    """Every version without its file, newest first."""
    query = select(*(column for column in field_models.c if column is not _model.file))
    return connection.execute(query.where(_model.label == label).order_by(_model.created_at.desc())).all()


def file(connection: Connection, label: str, version: str) -> bytes:
    query = select(_model.file).where(_model.label == label, _model.version == version)
    return connection.scalar(query) or b""


def add(connection: Connection, label: str, version: str, report: dict[str, Any], file: bytes) -> None:
    """The version is a hash of the model, so training to the same model again adds nothing."""
    values = {"label": label, "version": version, "created_at": now(), "report": report, "file": file}
    connection.execute(insert_into(connection, field_models).values(values).on_conflict_do_nothing())


def promote(connection: Connection, label: str, version: str, person: str) -> None:
    # Later than any earlier promotion, whatever this replica's clock says.
    moment = max(
        [now(), *(row.promoted_at + timedelta(milliseconds=1) for row in _promoted(connection, label))]
    )
    if not _set(connection, label, version, promoted_at=moment, promoted_by=person):
        raise Problem(f"{label} has no field model {version}.")


def roll_back(connection: Connection, label: str) -> str:
    """Withdraw the serving version, and return the one that now serves again."""
    promoted = _promoted(connection, label)
    if len(promoted) < 2:
        raise Problem("No earlier field model has served, so there is nothing to roll back to.")
    _set(connection, label, promoted[0].version, promoted_at=None, promoted_by=None)
    return promoted[1].version


def prune(connection: Connection, label: str, kept: int) -> None:
    protected = {row.version for row in _promoted(connection, label)}
    old = [row.version for row in of_type(connection, label) if row.version not in protected][kept:]
    connection.execute(delete(field_models).where(_model.label == label, _model.version.in_(old)))


def _set(connection: Connection, label: str, version: str, **values: Any) -> bool:
    query = update(field_models).where(_model.label == label, _model.version == version)
    return connection.execute(query.values(values)).rowcount > 0
