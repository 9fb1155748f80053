"""Model versions. The one promoted last serves."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, delete, select, update

from ..errors import Problem
from .database import insert_into, now
from .tables import AnyRow, models

_model = models.c
_SUMMARY = select(_model.version, _model.created_at, _model.promoted_at, _model.promoted_by, _model.recipe)
_BY_PROMOTION = _SUMMARY.where(_model.promoted_at.is_not(None)).order_by(_model.promoted_at.desc())


def serving(connection: Connection) -> AnyRow | None:
    """The serving version, without its report and file."""
    return connection.execute(_BY_PROMOTION.limit(1)).first()


def versions(connection: Connection) -> Sequence[AnyRow]:
    """Every version with its report, newest first."""
    return connection.execute(_SUMMARY.add_columns(_model.report).order_by(_model.created_at.desc())).all()


def get(connection: Connection, version: str) -> AnyRow:
    """All but the file."""
    query = _SUMMARY.add_columns(_model.options, _model.report, _model.suspects, _model.learned_hashes)
    if row := connection.execute(query.where(_model.version == version)).first():
        return row
    raise Problem(f"there is no model {version}; `pigeonhole models list` shows the versions")


def file(connection: Connection, version: str) -> bytes:
    get(connection, version)
    return connection.execute(select(_model.file).where(_model.version == version)).scalar_one()


def add(connection: Connection, **values: Any) -> None:
    """The version is a hash of the model, so training to the same model again adds nothing."""
    connection.execute(
        insert_into(connection, models).values(created_at=now(), **values).on_conflict_do_nothing()
    )


def promote(connection: Connection, version: str, person: str) -> None:
    get(connection, version)
    present = serving(connection)
    # Replicas' clocks differ, and the order of promotions must not depend on them.
    moment = max(now(), present.promoted_at + timedelta(milliseconds=1)) if present else now()
    connection.execute(
        update(models).where(_model.version == version).values(promoted_at=moment, promoted_by=person)
    )


def roll_back(connection: Connection) -> str:
    """Withdraw the serving version, and return the one that served before it and now does again."""
    promoted = connection.execute(_BY_PROMOTION.limit(2)).all()
    if len(promoted) < 2:
        raise Problem("no earlier model has served, so there is nothing to roll back to")
    connection.execute(update(models).where(_model.version == promoted[0].version).values(promoted_at=None))
    return promoted[1].version


def prune(connection: Connection, kept: int) -> None:
    protected = [row.version for row in connection.execute(_BY_PROMOTION.limit(2))]
    others = select(_model.version).where(_model.version.not_in(protected)).order_by(_model.created_at.desc())
    connection.execute(delete(models).where(_model.version.in_(connection.scalars(others).all()[kept:])))
