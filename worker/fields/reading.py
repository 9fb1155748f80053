"""Reads a document to annotate it or to learn from it."""

from ...connectors.alfresco import Forbidden, Gone, TooLarge
from ...extraction import Unreadable
from ...models.fields import Annotated
from ..errors import Problem
from ..learning.examples import hide, remember
from ..ledger import cache, queue
from ..outcomes import Stop
from ..services import Services
from . import annotations
from .evidence import Reading, text_of


class Unusable(Problem):
    """A document that cannot be annotated or learned from."""


async def imported(services: Services, label: str, key: str) -> Annotated | None:
    """An imported text, unless it holds a phrase that has since been made a marker."""
    row = await services.ledger.read(annotations.get, label, key)
    return annotations.as_example(row) if row and not services.scope.has_marker_phrase(row.text) else None


async def read(services: Services, node_id: str) -> Reading:
    """Acts as the service account: the caller checks the person's rights first."""
    contents, ledger = services.contents, services.ledger
    try:
        async with contents.open(node_id) as (content, document):
            if why := services.scope.why_no_example(content.node):
                raise Unusable(why)
            text, is_marked, dump = await contents.compute(
                lambda: (
                    text_of(document),
                    not contents.may_keep(document),
                    document.changed and document.dump(),
                )
            )
    except Stop as stop:
        await ledger.write(hide, node_id, stop)
        raise Unusable(str(stop)) from None
    except (Unreadable, Gone, Forbidden, TooLarge) as error:
        raise Unusable(f"The document cannot be read. {error}") from error
    if is_marked or services.scope.has_marker_phrase(text):
        await ledger.write(annotations.forget_annotations, node_id)
        await ledger.write(cache.drop, content.hash, even_if_shared=True)
        raise Unusable("The document holds a confidential phrase, so nothing is learned from it.")

    # Whatever is kept of a document needs its row, by which a deletion is noticed and purged.
    node = content.node
    if label := services.labels.label_of(node):
        columns = queue.node_columns(node, label)
        columns |= {"content_hash": content.hash, "hashed_modified_at": content.modified_at}
        await ledger.write(remember, node_id, columns, contents.fingerprint, dump or None)
    elif (record := await ledger.read(queue.get, node_id)) is None or record.content_hash != content.hash:
        raise Unusable("The document has no type and no proposal for its present content. Classify it first.")
    elif dump:
        await ledger.write(cache.put, content.hash, contents.fingerprint, dump)
    return Reading(node, content.hash, text)
