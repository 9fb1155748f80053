"""Events reach real brokers, read here with the brokers' plain clients."""

import asyncio
import json
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import stomp
from aiokafka import AIOKafkaConsumer

from pigeonhole.sandbox import Sandbox
from tests.support.processes import wait_until

pytestmark = pytest.mark.servers


@contextmanager
def subscription(activemq):
    frames, connection = [], stomp.Connection12([("127.0.0.1", activemq.port)])
    connection.set_listener("frames", SimpleNamespace(on_message=frames.append))
    connection.set_listener("receipt", waiting := stomp.WaitingListener("subscribed"))
    connection.connect(activemq.user, activemq.password.replace("\\", "\\\\"), wait=True)
    connection.subscribe("/topic/alfresco.repo.event2", "1", receipt="subscribed")
    waiting.wait_on_receipt()
    yield frames
    connection.disconnect()


def upload(box, name):
    node = box.upload(name, "x")
    box.flush_events()
    return node


def test_activemq_gets_text_messages_before_and_after_a_restart(activemq, caplog):
    with Sandbox(events=activemq.url) as box:
        with subscription(activemq) as frames:
            node = upload(box, "发票.txt")
            (frame,) = wait_until(lambda: frames)
        assert [json.loads(frame.body)] == box.events(node)
        assert "content-length" not in frame.headers
        activemq.stop()
        try:
            upload(box, "lost.txt")
        finally:
            activemq.start()
        assert "Failed to send 1 events" in caplog.text
        with subscription(activemq) as frames:
            node = upload(box, "after.txt")
            assert [json.loads(frame.body) for frame in wait_until(lambda: frames)] == box.events(node)


async def read(url, count):
    parts = urlsplit(url)
    consumer = AIOKafkaConsumer(parts.path[1:], bootstrap_servers=parts.netloc, auto_offset_reset="earliest")
    async with consumer, asyncio.timeout(120):
        return [await consumer.getone() for _ in range(count)]


def test_kafka_gets_events_keyed_by_node_before_and_after_a_restart(kafka):
    url = kafka.topic_url()
    with Sandbox(events=url) as box:
        nodes = [upload(box, "before.txt")]
        kafka.restart()
        nodes.append(upload(box, "after.txt"))
    received = {record.key.decode(): [json.loads(record.value)] for record in asyncio.run(read(url, 2))}
    assert received == {node: box.events(node) for node in nodes}
