import pytest
from aiokafka import AIOKafkaConsumer

from pigeonhole.connectors.events import BrokerError, open_source
from pigeonhole.connectors.events import kafka as kafka_module
from tests.support.events import Listener, create_topic, event, eventually, listening, publish, running

pytestmark = pytest.mark.servers


async def test_replicas_share_the_partitions_and_inherit_them(kafka):
    url, ids = kafka.topic_url(), [f"n{number}" for number in range(30)]
    async with listening(url) as one:
        async with listening(url) as other:
            await publish(url, [event(node_id) for node_id in ids])
            await eventually(lambda: set(one.ids + other.ids) == set(ids))
            assert 0 < len(other.ids) < len(ids)
        await publish(url, [event("a"), event("b"), event("c")])
        await one.hears("a", "b", "c")


async def test_a_replica_without_a_partition_stands_by(kafka):
    url = kafka.topic_url()
    await create_topic(url, partitions=1)
    one, other = Listener(url), Listener(url)
    async with running(one.run()), running(other.run()):
        await eventually(lambda: {one.source.state, other.source.state} == {"consuming", "standby"})


async def test_a_fetcher_that_stops_is_replaced(kafka, monkeypatch):
    monkeypatch.setattr(kafka_module, "PROBE_INTERVAL", 0.1)
    url, consumers = kafka.topic_url(), []

    def remembered(*topics, **options):
        consumers.append(AIOKafkaConsumer(*topics, **options))
        return consumers[-1]

    monkeypatch.setattr(kafka_module, "AIOKafkaConsumer", remembered)
    async with listening(url) as listener:
        consumers[-1].pause(*consumers[-1].assignment())
        await publish(url, [event("stuck")])
        await listener.hears("stuck")
    assert len(consumers) > 1


async def test_compressed_batches_and_tombstones(kafka):
    url = kafka.topic_url()
    async with listening(url) as listener:
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            await publish(url, [event(codec, name="x" * 1000), None], compression_type=codec)
        await eventually(lambda: listener.counts == {"hint": 4, "malformed": 4})


@pytest.mark.parametrize(
    ("start", "options"),
    [
        ("kafka://{0.login}@127.0.0.1:{0.sasl_port}", ""),
        ("kafka+ssl://{0.login}@127.0.0.1:{0.sasl_tls_port}", "&mechanism=SCRAM-SHA-512"),
        ("kafka+ssl://127.0.0.1:{0.tls_port}", "&cert_file={0.client_file}"),
    ],
)
async def test_secured_ports(kafka, start, options):
    url = kafka.topic_url()
    await publish(url, [event("private")])
    secured = f"{start}/{url.rpartition('/')[2]}{options}".format(kafka)
    async with listening(secured, ca_file=kafka.ca_file) as listener:
        await listener.hears("private")
        await listener.source.check()


async def test_check_names_each_mistake(kafka):
    sasl, here = f"127.0.0.1:{kafka.sasl_port}", "127.0.0.1"
    for url, ca_file, cause in [
        (f"kafka://pigeonhole:wrong-s3cret@{sasl}", None, "refused the PLAIN login"),
        (f"kafka://pigeonhole:wrong-s3cret@{sasl}?mechanism=SCRAM-SHA-512", None, "refused the SCRAM"),
        (f"kafka://{kafka.login}@{sasl}?mechanism=SCRAM-SHA-256", None, "mechanism="),
        (f"kafka://{sasl}", None, "a login for a SASL port"),
        (f"kafka://{kafka.login}@{here}:{kafka.sasl_tls_port}", None, r"\+ssl for a TLS port"),
        (f"kafka+ssl://{kafka.login}@{here}:{kafka.sasl_tls_port}", None, "not trusted"),
        (f"kafka+ssl://{kafka.login}@localhost:{kafka.sasl_tls_port}", kafka.ca_file, "not trusted"),
        (kafka.topic_url(), None, "has no topic"),
    ]:
        with pytest.raises(BrokerError, match=cause) as raised:
            await open_source(url, ca_file=ca_file).check()
        assert "s3cret" not in str(raised.value)


async def test_missing_rights_are_named(kafka):
    stranger = kafka.login.replace(kafka.user, "stranger")
    async with listening(f"kafka://{stranger}@127.0.0.1:{kafka.sasl_port}", "connecting") as listener:
        await eventually(lambda: listener.source.problem)
        assert "Grant workers Read" in listener.source.problem
