"""What a node should show: our `pgh:` properties and our tag."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..connectors.alfresco import Alfresco, Node
from .judgement import Judgement
from .ledger.decisions import Decision
from .outcomes import Status

TAG_PREFIX = "pigeonhole-"


def properties_for(
    status: Status, content_hash: str | None, judgement: Judgement | None, decision: Decision | None
) -> dict[str, Any]:
    """Every property is named, so that whatever a copy inherited or an editor typed is cleared."""
    is_proposal = judgement is not None and judgement.verdict == Status.PROPOSED
    fields = decision.field_values if decision else judgement and judgement.fields
    return {
        "pgh:status": status.value,
        "pgh:contentHash": content_hash,
        "pgh:proposedType": judgement.proposed_type if judgement and is_proposal else None,
        "pgh:confidence": judgement and judgement.confidence,
        "pgh:probabilities": _json(judgement and judgement.probabilities),
        "pgh:modelVersion": judgement and judgement.model_version,
        "pgh:classifiedAt": judgement and _instant(judgement.classified_at),
        "pgh:reviewedType": decision.label if decision else None,
        "pgh:reviewedBy": decision.person if decision else None,
        "pgh:reviewedAt": _instant(decision.decided_at) if decision else None,
        "pgh:fields": _json(fields),
    }


def shows(node: Node, properties: Mapping[str, Any]) -> bool:
    """Whether a write would change nothing but a time."""
    return all(
        node.properties.get(name) == value for name, value in properties.items() if not name.endswith("At")
    )


def previous_modifier(node: Node, account: str) -> dict[str, Any]:
    """Alfresco makes every writer the modifier, so keep what our write is about to overwrite."""
    if node.modified_by == account:
        return {}
    return {"pgh:previousModifier": node.modified_by, "pgh:previousModifiedAt": _instant(node.modified_at)}


def tag_for(label: str) -> str:
    """Alfresco stores tags in lower case and refuses some punctuation."""
    name = re.sub(r"^\w+:(?=\S)", "", label).lower()
    return TAG_PREFIX + re.sub(r"[^\w-]+", "-", name).strip("-")


async def set_tag(alfresco: Alfresco, node: Node, label: str | None) -> bool:
    """Leave the node with the label's tag as the only one of ours. True if that changed anything."""
    wanted = tag_for(label) if label else None
    ours = {
        name: tag_id for name, tag_id in (await alfresco.tags(node)).items() if name.startswith(TAG_PREFIX)
    }
    for name in ours.keys() - {wanted}:
        await alfresco.remove_tag(node.id, ours[name])
    if wanted and wanted not in ours:
        await alfresco.add_tag(node.id, wanted)
    return ours.keys() != {wanted} - {None}


def _json(value: object) -> str | None:
    return json.dumps(value, ensure_ascii=False) if value else None


def _instant(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
