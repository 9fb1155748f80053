"""Gathers examples: documents that people have labelled, looked at afresh and read through the cache."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, exists, or_, select, update

from ...connectors.alfresco import Forbidden, Gone, Node, TooLarge
from ...extraction import Document, Step, Unreadable
from ..errors import Problem
from ..judgement import COLUMNS
from ..ledger import cache, insert_into, now, queue
from ..ledger.tables import AnyRow, decisions, documents, filings
from ..outcomes import Reason, Status, Stop
from ..purge import purge
from ..services import Services
from ..sweep import DOCUMENTS

Progress = Callable[[str, int, int], None]

_FEW = 5
"""A subtype with fewer documents than this does not turn its parent into an untyped one."""
_row, _made = documents.c, decisions.c
_ACCEPTED_IN_BULK = _made.bulk & (_made.status == Status.ACCEPTED)
_NO_PROPOSAL_TAKEN = f'NOT pgh:status:"{Status.APPLIED}" AND NOT pgh:status:"{Status.ACCEPTED}"'


@dataclass(frozen=True, slots=True)
class Example:
    node_id: str
    name: str
    label: str
    content_hash: str
    reading: bytes
    is_checked: bool
    """False for a proposal that was accepted in bulk. It is learned from, but is no measure of a model."""


@dataclass(slots=True)
class Gathered:
    examples: list[Example] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)
    """Labels that documents have, and that were not chosen. In lower case."""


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
    counts |= Counter({label: len(rows) for label, rows in decided.items()})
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
        rows, most = decided.get(label, []), settings.examples_per_type
        by_people, newest = await search_newest(services, f"{narrowed} AND {labels.query(label)}", most)
        checked = [row.node_id for row in rows if not row.in_bulk]
        node_ids += list(dict.fromkeys(checked + by_people + [row.node_id for row in rows] + newest))[:most]
    # A facet may give a property's values in lower case.
    wanted = {label.casefold() for label in chosen}
    gathered.passed_over = {label.casefold() for label in counts} - wanted
    return list(dict.fromkeys(node_ids)), lambda label: label.casefold() not in wanted


async def search_newest(services: Services, query: str, most: int) -> tuple[list[str], list[str]]:
    """The newest matches whose label was no model's proposal, and the newest of all.

    Without the first, filings and bulk accepts would in time crowd out all that people have labelled.
    """

    async def search(query: str) -> list[str]:
        return [hit.id for hit in await services.alfresco.search.first(query, most, newest="cm:created")]

    newest = await search(query)
    # Elasticsearch refuses a query on a property that it has never seen.
    if not await services.ledger.read(_has_set_labels):
        return newest, newest
    return await search(f"{query} AND {_NO_PROPOSAL_TAKEN}"), newest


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
    is_checked = await services.ledger.read(_is_checked, node, content_hash, label)
    columns = queue.node_columns(node, label) | {
        "content_hash": content_hash,
        "hashed_modified_at": modified_at,
    }
    await services.ledger.write(
        remember, node.id, columns, services.contents.fingerprint, reading if is_new else None
    )
    return Example(node.id, node.name, label, content_hash, reading, is_checked)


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


def _has_set_labels(connection: Connection) -> bool:
    return bool(connection.scalar(select(or_(exists().where(_made.written), exists().select_from(filings)))))


def _decided(connection: Connection, most: int) -> dict[str, Sequence[AnyRow]]:
    """For each label, `node_id` and `in_bulk` of the latest decisions, with bulk accepts last."""
    labels = connection.scalars(select(_made.label).where(_made.written, _made.label.is_not(None)).distinct())
    in_bulk = _ACCEPTED_IN_BULK.label("in_bulk")
    latest = select(_made.node_id, in_bulk).where(_made.written).order_by(in_bulk, _made.decided_at.desc())
    return {
        label: connection.execute(latest.where(_made.label == label).limit(most)).all()
        for label in sorted(labels)
    }


def _is_checked(connection: Connection, node: Node, content_hash: str, label: str) -> bool:
    """Whether a person chose the label for this node or content. Leaves out one that a model alone set."""

    def same(table: Table) -> ColumnElement[bool]:
        return or_(table.c.node_id == node.id, table.c.content_hash == content_hash) & (
            table.c.label == label
        )

    if in_bulk := connection.scalars(select(_ACCEPTED_IN_BULK).where(same(decisions), _made.written)).all():
        return not all(in_bulk)
    # The node's own word is not trusted to add an example, but is enough to withhold one.
    says = node.properties.get
    if (says("pgh:status"), says("pgh:proposedType")) == (Status.APPLIED, label) or connection.scalar(
        select(exists().where(same(filings)))
    ):
        raise _LeftOut("filed_automatically")
    return True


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
