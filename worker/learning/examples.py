"""Gathers examples: documents that people have labelled, looked at afresh and read through the cache."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, or_, select, update

from ...connectors.alfresco import Forbidden, Gone, Node, TooLarge
from ...extraction import Document, Step, Unreadable
from ..errors import Problem
from ..judgement import COLUMNS
from ..ledger import cache, insert_into, now, queue
from ..ledger.tables import decisions, documents, filings
from ..outcomes import Reason, Status, Stop
from ..purge import purge
from ..services import Services
from ..sweep import DOCUMENTS

Progress = Callable[[str, int, int], None]

_FEW = 5
"""A subtype with fewer documents than this does not turn its parent into an untyped one."""
_row = documents.c


@dataclass(frozen=True, slots=True)
class Example:
    node_id: str
    name: str
    label: str
    content_hash: str
    reading: bytes


@dataclass(slots=True)
class Gathered:
    examples: list[Example] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


class _LeftOut(Exception):
    """Why a document is no example."""


async def gather(services: Services, query: str | None, progress: Progress) -> Gathered:
    gathered = Gathered()
    node_ids, unwanted = await _candidates(services, query, gathered, progress)
    earlier = set(await services.ledger.read(_earlier_examples)) - set(node_ids)
    pending, done = iter([*node_ids, *earlier]), 0

    async def work() -> None:
        nonlocal done
        for node_id in pending:
            try:
                node = await _look(services, node_id)
                if node_id not in earlier:
                    gathered.examples.append(await _example(services, node, unwanted))
            except _LeftOut as why:
                gathered.left_out[str(why)] += node_id not in earlier
            done += 1
            progress("Reading examples", done, len(node_ids) + len(earlier))

    workers = [asyncio.create_task(work()) for _ in range(3 * services.contents.reader.processes)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    gathered.left_out = +gathered.left_out
    gathered.examples.sort(key=lambda example: (example.content_hash, example.node_id))
    await services.ledger.write(_mark_examples, [example.node_id for example in gathered.examples])
    return gathered


async def _candidates(
    services: Services, query: str | None, gathered: Gathered, progress: Progress
) -> tuple[list[str], Callable[[str], bool]]:
    """The nodes to look at, and a test for labels that are not to be learned."""
    settings, labels = services.settings, services.labels
    narrowed = f"{DOCUMENTS} AND ({query})" if query else DOCUMENTS
    decided = await services.ledger.read(_decided, settings.examples_per_type)
    counts = +Counter(await labels.popular(narrowed))
    counts |= Counter({label: len(node_ids) for label, node_ids in decided.items()})
    if settings.types:
        if unknown := [label for label in settings.types if labels.known() and label not in labels.known()]:
            raise Problem(
                f"PIGEONHOLE_TYPES names {', '.join(unknown)}, which the repository cannot use as a type"
            )
        chosen = list(settings.types)
    else:
        untyped = labels.untyped_among([label for label, count in counts.items() if count >= _FEW])
        popular = [label for label, _ in counts.most_common() if label not in untyped]
        chosen = [
            *dict.fromkeys(
                popular[: settings.type_count] + [label for label in decided if label not in untyped]
            )
        ]
        # A learned type's own documents must never become targets because of a rare subtype.
        parents = labels.untyped_among(chosen)
        rare = [label for label in chosen if parents.intersection(labels.lineage(label)[1:])]
        chosen = [label for label in chosen if label not in rare]
        gathered.warnings += [
            f"{label} has too few examples beside its parent type to be learned." for label in rare
        ]
        gathered.warnings += [
            f"{label} counts as untyped, since its subtypes are learned. PIGEONHOLE_UNTYPED can change that."
            for label in sorted(untyped)
        ]
    node_ids: list[str] = []
    for done, label in enumerate(chosen):
        progress("Finding examples", done, len(chosen))
        hits = await services.alfresco.search.first(
            f"{narrowed} AND {labels.query(label)}", settings.examples_per_type, newest="cm:created"
        )
        node_ids += list(dict.fromkeys(decided.get(label, []) + [hit.id for hit in hits]))[
            : settings.examples_per_type
        ]
    # A facet may give a property's values in lower case.
    wanted = {label.casefold() for label in chosen}
    return list(dict.fromkeys(node_ids)), lambda label: label.casefold() not in wanted


async def _look(services: Services, node_id: str) -> Node:
    try:
        return await services.scope.look(node_id)
    except Stop as stop:
        await services.ledger.write(hide, node_id, stop)
        raise _LeftOut(stop.outcome.reason) from None


async def _example(services: Services, node: Node, unwanted: Callable[[str], bool]) -> Example:
    label = services.labels.label_of(node)
    if services.scope.why_no_example(node):
        raise _LeftOut(Reason.OUT_OF_SCOPE)
    if label is None or unwanted(label):
        raise _LeftOut("relabelled")
    try:
        content_hash, modified_at, reading, is_new = await _read(services, node)
    except Unreadable as error:
        raise _LeftOut(error.reason) from None
    except (Gone, Forbidden, TooLarge):
        raise _LeftOut("not_downloadable") from None
    if await services.ledger.read(_is_own_guess, node, content_hash, label):
        raise _LeftOut("filed_automatically")
    columns = queue.node_columns(node, label) | {
        "content_hash": content_hash,
        "hashed_modified_at": modified_at,
    }
    await services.ledger.write(
        remember, node.id, columns, services.contents.fingerprint, reading if is_new else None
    )
    return Example(node.id, node.name, label, content_hash, reading)


async def _read(services: Services, node: Node) -> tuple[str, datetime, bytes, bool]:
    """The hash, its date, a reading of all that a model may ask for, and whether that is new."""
    contents = services.contents

    async def complete(document: Document, content_hash: str) -> bytes:
        def read() -> bytes | None:
            with document:
                document.text(Step.MORE_PAGES)
                document.picture()
                return document.dump() if contents.may_keep(document) else None

        if reading := await contents.compute(read):
            return reading
        await services.ledger.write(cache.drop, content_hash, even_if_shared=True)
        raise _LeftOut(Reason.CONFIDENTIAL)

    record = await services.ledger.read(queue.get, node.id)
    if record and record.content_hash and record.hashed_modified_at == node.modified_at:
        document = contents.reader.open(not_cached, cached=await contents.cached(record.content_hash))
        with suppress(NotCached):
            return record.content_hash, node.modified_at, await complete(document, record.content_hash), False
    async with contents.download(node) as content:
        document = await contents.document(content)
        return content.hash, content.modified_at, await complete(document, content.hash), True


class NotCached(Exception):
    """A step of reading is missing from the cache."""


def not_cached() -> bytes:
    raise NotCached


def _decided(connection: Connection, most: int) -> dict[str, list[str]]:
    """The latest decisions for each label, those made one by one first."""
    made = decisions.c
    labels = connection.scalars(
        select(made.label).where(made.written, made.label.is_not(None)).distinct()
    ).all()
    latest = select(made.node_id).where(made.written).order_by(made.bulk, made.decided_at.desc()).limit(most)
    return {label: list(connection.scalars(latest.where(made.label == label))) for label in sorted(labels)}


def _is_own_guess(connection: Connection, node: Node, content_hash: str, label: str) -> bool:
    """Whether a model set this label on this node or on the same content, and no person has confirmed it."""

    def any_in(table: Table) -> bool:
        same = or_(table.c.node_id == node.id, table.c.content_hash == content_hash)
        return (
            connection.scalar(select(table.c.node_id).where(same, table.c.label == label).limit(1))
            is not None
        )

    # The node's own word is not trusted to add an example, but is enough to withhold one.
    says_so = (node.properties.get("pgh:status"), node.properties.get("pgh:proposedType")) == (
        Status.APPLIED,
        label,
    )
    return (says_so or any_in(filings)) and not any_in(decisions)


def remember(
    connection: Connection, node_id: str, columns: dict[str, Any], fingerprint: str, reading: bytes | None
) -> None:
    """An example needs a row, so that events about it are noticed and its reading can be purged."""
    content_hash, columns = columns["content_hash"], columns | {"looked_at": now()}
    new = insert_into(connection, documents).values(
        node_id=node_id, status=Status.SKIPPED, reason=Reason.TYPED
    )
    connection.execute(new.on_conflict_do_nothing())
    earlier_hash = connection.scalar(select(_row.content_hash).where(_row.node_id == node_id))
    if earlier_hash != content_hash:  # A judgement belongs to its content.
        columns |= dict.fromkeys(COLUMNS) | {"review_priority": None, "detail": None}
        columns |= {"status": Status.SKIPPED, "reason": Reason.TYPED}
    connection.execute(update(documents).where(_row.node_id == node_id).values(columns))
    if earlier_hash and earlier_hash != content_hash:
        cache.drop(connection, earlier_hash)
    if reading:
        cache.put(connection, content_hash, fingerprint, reading)
    else:
        cache.touch(connection, content_hash)


def hide(connection: Connection, node_id: str, stop: Stop) -> None:
    outcome = {"status": stop.outcome.status, "reason": stop.outcome.reason, "detail": stop.outcome.detail}
    connection.execute(update(documents).where(_row.node_id == node_id).values(outcome))
    purge(connection, node_id, confidential=stop.outcome.reason != Reason.GONE)


def _earlier_examples(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(_row.node_id).where(_row.is_example)).all()


def _mark_examples(connection: Connection, node_ids: list[str]) -> None:
    connection.execute(update(documents).where(_row.is_example).values(is_example=False))
    for start in range(0, len(node_ids), 1000):
        connection.execute(
            update(documents).where(_row.node_id.in_(node_ids[start : start + 1000])).values(is_example=True)
        )
