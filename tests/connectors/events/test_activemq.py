import asyncio
import re
import signal
from pathlib import Path

import pytest

from pigeonhole.connectors.events import BrokerError, open_source, stomp
from tests.support.brokers import ActiveMQ
from tests.support.events import event, eventually, listening, publish
from tests.support.processes import free_port

pytestmark = pytest.mark.servers


def over_tls(activemq, url):
    return url.replace("stomp:", "stomp+ssl:").replace(f":{activemq.port}", f":{activemq.tls_port}")


async def test_a_second_replica_stands_by_and_takes_over(activemq):
    url = activemq.topic_url()
    holding = listening(url)
    holder = await holding.__aenter__()
    async with listening(url, "standby") as spare:
        await publish(url, [event("first")])
        await holder.hears("first")
        assert spare.ids == []
        await holding.__aexit__(None, None, None)
        await publish(url, [event("second")])
        await spare.hears("second")


async def test_a_frozen_holder_loses_the_subscription(activemq):
    url = activemq.topic_url() + "&heartbeat=1"
    address = open_source(url).address
    reader, writer = await asyncio.open_connection("127.0.0.1", activemq.port)
    frozen = stomp.Connection(reader, writer)
    login = {"login": address.user, "passcode": address.password, "client-id": address.name}
    frozen.send("CONNECT", {"accept-version": "1.2", "heart-beat": "1000,1000", **login})
    assert (await frozen.receive())[0] == "CONNECTED"
    async with listening(url) as spare:
        await publish(url, [event("taken")])
        await spare.hears("taken")
    writer.close()


async def test_a_frozen_broker_is_noticed_by_its_silence(activemq):
    url = activemq.topic_url() + "&heartbeat=1"
    async with listening(url) as listener:
        activemq.process.send_signal(signal.SIGSTOP)
        try:
            await listener.reaches("connecting")
        finally:
            activemq.process.send_signal(signal.SIGCONT)
        await publish(url, [event("thawed")])
        await listener.hears("thawed")


async def test_the_backlog_survives_a_killed_broker(activemq):
    url = activemq.topic_url()
    async with listening(url):
        pass
    await publish(url, [event("kept")])
    activemq.restart()
    async with listening(url) as listener:
        await listener.hears("kept")


async def test_replicas_share_a_queue_and_check_takes_nothing_from_it(activemq):
    url, ids = activemq.topic_url().replace("/topic/", "/queue/"), [f"n{number}" for number in range(20)]
    await publish(url, [event("waiting")])
    await open_source(url).check()
    async with listening(url) as one, listening(url) as other:
        await publish(url, [event(node_id) for node_id in ids])
        await eventually(lambda: len(one.ids + other.ids) == 21)
    assert one.ids
    assert other.ids
    assert sorted(one.ids + other.ids) == sorted([*ids, "waiting"])


@pytest.mark.parametrize("as_bytes", [False, True])
async def test_an_oversized_message_does_not_block_the_next(activemq, monkeypatch, as_bytes):
    monkeypatch.setattr(stomp, "LARGEST_BODY", 10_000)
    url = activemq.topic_url()
    async with listening(url) as listener:
        await publish(url, [event("huge", name="x" * 500_000), event("next")], as_bytes=as_bytes)
        await eventually(lambda: listener.counts == {"malformed": 1, "hint": 1})
    assert listener.ids == ["next"]


async def test_a_bytes_message_may_hold_nul(activemq):
    url = activemq.topic_url()
    async with listening(url) as listener:
        await publish(url, [b"\0\n\nMESSAGE\0", event("next")], as_bytes=True)
        await eventually(lambda: listener.counts == {"malformed": 1, "hint": 1})


async def test_tls_and_a_pair_whose_first_host_is_down(activemq):
    url = activemq.topic_url()
    pair = over_tls(activemq, url).replace("@", f"@127.0.0.1:{free_port()},")
    async with listening(pair, ca_file=activemq.ca_file) as listener:
        await publish(url, [event("private")])
        await listener.hears("private")


async def test_a_password_with_characters_that_stomp_escapes(activemq):
    url = f"stomp://127.0.0.1:{activemq.port}"
    await open_source(url, user="awkward", password=activemq.awkward_password).check()


async def test_unsubscribe_waits_for_the_holder_and_drops_the_backlog(activemq):
    url = activemq.topic_url()
    async with listening(url):
        with pytest.raises(BrokerError, match="is in use"):
            await open_source(url).unsubscribe()
    await publish(url, [event("dropped")])
    assert await open_source(url).unsubscribe(patience=120)
    assert not await open_source(url).unsubscribe(patience=120)
    async with listening(url) as listener:
        await publish(url, [event("new")])
        await listener.hears("new")
    assert listener.ids == ["new"]


async def test_check_names_each_mistake(activemq):
    here, login = "127.0.0.1", activemq.login
    for url, ca_file, cause in [
        (f"stomp://pigeonhole:wrong-s3cret@{here}:{activemq.port}", None, "password is invalid"),
        (f"stomp://{here}:{activemq.port}", None, "user and password"),
        (f"stomp://{login}@{here}:{activemq.openwire_port}", None, "61616 is OpenWire"),
        (f"stomp://{login}@{here}:{activemq.tls_port}", None, r"stomp\+ssl"),
        (f"stomp+ssl://{login}@{here}:{activemq.tls_port}", None, "not trusted"),
        (f"stomp+ssl://{login}@localhost:{activemq.tls_port}", activemq.ca_file, "not trusted"),
    ]:
        with pytest.raises(BrokerError, match=cause) as raised:
            await open_source(url, ca_file=ca_file).check()
        assert "s3cret" not in str(raised.value)


async def test_the_documented_changes_turn_on_stomp_and_a_shared_queue():
    broker = ActiveMQ()
    broker.connectors = ""
    with broker:
        source = open_source(broker.url)
        with pytest.raises(BrokerError, match=r"conf/activemq\.xml") as raised:
            await source.check()
        line = re.search(r"<transportConnector .*?/>", raised.value.remedy)[0]
        manual = (Path(__file__).parents[3] / "docs/events.md").read_text()
        assert line in manual
        broker.connectors = line.replace("0.0.0.0:61613", f"127.0.0.1:{broker.port}")
        broker.extra = re.search(r"<destinationInterceptors>.*</destinationInterceptors>", manual, re.DOTALL)[
            0
        ]
        broker.restart()
        async with listening(broker.url) as topic, listening(f"{broker.url}/queue/pigeonhole") as queue:
            await publish(broker.url, [event("both")])
            await topic.hears("both")
            await queue.hears("both")
