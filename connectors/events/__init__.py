"""Alfresco's events, from Kafka or ActiveMQ, as hints to look at a node."""

from pathlib import Path

from .address import TOPIC, parse_address
from .errors import BrokerError, BrokerUnreachable, MalformedEvent
from .hints import Hint, parse_event
from .source import EventSource

__all__ = [
    "TOPIC",
    "BrokerError",
    "BrokerUnreachable",
    "EventSource",
    "Hint",
    "MalformedEvent",
    "open_source",
    "parse_event",
]


def open_source(
    url: str,
    *,
    user: str | None = None,
    password: str | None = None,
    ca_file: str | Path | None = None,
    name: str = "pigeonhole",
) -> EventSource:
    """The source that `url` names, not yet connected. `name` is its consumer group or subscription."""
    address = parse_address(url, user=user, password=password, ca_file=ca_file, name=name)
    # Only the client library in use is loaded.
    if address.scheme == "kafka":
        from .kafka import KafkaSource

        return KafkaSource(address)
    from .activemq import ActiveMQSource

    return ActiveMQSource(address)
