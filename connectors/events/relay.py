"""Copy Alfresco's ActiveMQ topic to Kafka, keyed by node id so that a node's events stay in order."""

import asyncio
from collections import Counter
from contextlib import suppress

import structlog
from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError

from .activemq import ActiveMQSource
from .address import Address
from .errors import MalformedEvent
from .hints import event_key, without_properties
from .kafka import JOIN_TIMEOUT, client_options, explained, stop_client
from .stomp import LARGEST_BODY

RESULTS = ("copied", "shortened", "dropped")

log = structlog.get_logger()


class Relay:
    def __init__(self, origin: Address, target: Address) -> None:
        if origin.scheme != "stomp" or target.scheme != "kafka":
            raise ValueError("The relay copies from ActiveMQ (stomp:// or failover:) to Kafka (kafka://).")
        self.source = ActiveMQSource(origin)
        self.target = target
        self.counts = Counter(dict.fromkeys(RESULTS, 0))
        self._producer: AIOKafkaProducer | None = None

    async def check(self) -> None:
        """Raise BrokerError unless both brokers let us in and Kafka has, or makes, the topic."""
        await self.source.check()
        try:
            async with explained(self.target), asyncio.timeout(JOIN_TIMEOUT):
                await (await self._connect()).partitions_for(self.target.destination)
        finally:
            await self._disconnect()

    async def run(self) -> None:
        """Copy until cancelled. ActiveMQ keeps each message until every in-sync Kafka replica has it."""
        try:
            await self.source.forward(self._copy)
        finally:
            await self._disconnect()

    async def _copy(self, bodies: list[bytes]) -> None:
        try:
            async with explained(self.target), asyncio.timeout(JOIN_TIMEOUT):
                producer = await self._connect()
                # Queued one by one to keep their order, and awaited together.
                sent = [await self._send(producer, body) for body in bodies]
                results = await asyncio.gather(*sent, return_exceptions=True)
                kinds = []
                for body, result in zip(bodies, results, strict=True):
                    if isinstance(result, MessageSizeTooLargeError):
                        kinds.append(await self._send_shortened(producer, body))
                    elif isinstance(result, BaseException):
                        raise result
                    else:
                        kinds.append("copied")
        except Exception:
            await self._disconnect()
            raise
        self.counts.update(kinds)

    async def _send(self, producer: AIOKafkaProducer, body: bytes) -> asyncio.Future[object]:
        return await producer.send(self.target.destination, body, key=event_key(body))

    async def _send_shortened(self, producer: AIOKafkaProducer, body: bytes) -> str:
        """A message that Kafka will never take must not hold up the ones behind it."""
        result = "dropped"
        with suppress(MalformedEvent, MessageSizeTooLargeError):
            await (await self._send(producer, without_properties(body)))
            result = "shortened"
        log.warning("event_too_large_for_kafka", result=result, size=len(body))
        return result

    async def _connect(self) -> AIOKafkaProducer:
        if not self._producer:
            self._producer = AIOKafkaProducer(
                bootstrap_servers=self.target.servers,  # pyright: ignore[reportArgumentType]
                acks="all",
                max_request_size=2 * LARGEST_BODY,  # The topic's own limit decides.
                **client_options(self.target),
            )
            await self._producer.start()
        return self._producer

    async def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            await stop_client(producer)
