import re

from api import Api
from broker import eventually
from command_line import CommandLine
from remoting import COMMIT, ROLLBACK, SEND, Consumer, Producer


def metrics(api):
    response, text = api.raw("GET", "/metrics")
    assert response.getheader("Content-Type").startswith("text/plain")
    lines = [line for line in text.decode().splitlines() if not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(r'\w+(\{(\w+="[^"\\\n]*",?)+\})? \S+', line)] == []
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}


def finding(api, kind):
    [found] = eventually(lambda: [found for found in api.get("/doctor")["findings"] if found["kind"] == kind])
    return found


def test_is_alive_and_ready(broker, api):
    assert [api.raw("GET", path)[0].status for path in ("/healthz", "/readyz")] == [200, 200]
    status = api.get("/status")
    assert (status["nameServerPort"], status["brokerPort"]) == (broker.name_server_port, broker.port)
    assert (status["user"], status["mayAct"], status["durability"]) == (None, True, "SYNC_FLUSH")


def test_metrics_and_history_count_what_happened(api, producer, consumer):
    producer.prepare()
    api.park(producer)
    committed, rolled_back = producer.prepare(), producer.prepare()
    producer.end(committed, COMMIT)
    producer.end(committed, ROLLBACK)
    producer.end(rolled_back, ROLLBACK)
    consumer.reject_all()
    producer.send()

    expected = {
        "escrow_transactions_pending": 1,
        "escrow_transactions_parked": 1,
        "escrow_transactions_committed_total": 1,
        "escrow_transactions_rolled_back_total": 1,
        "escrow_transaction_checks_total": 2,
        "escrow_transaction_conflicts_total": 1,
        "escrow_messages_delivered_total": 1,
        "escrow_dead_letters_added_total": 1,
        'escrow_dead_letters{group="billing"}': 1,
        'escrow_consumer_lag{group="billing",topic="orders"}': 1,
        "escrow_connections": 2,
        "escrow_refusing_sends": 0,
    }
    values = metrics(api)
    assert {name: values.get(name) for name in expected} == expected
    assert values["escrow_oldest_pending_age_seconds"] > 0
    assert values["escrow_sync_duration_seconds_count"] > 0

    now = api.get("/status")["now"]
    sample = eventually(lambda: api.get("/history", since=now)["samples"])[0]
    assert [sample[name] for name in ("pending", "parked", "lag", "deadLetters")] == [1, 1, 1, 1]


def test_hostile_names_forge_neither_metrics_nor_log_lines(broker, api, producer):
    forged = 'x"} 1\nescrow_forged{a="\x1b[2J\\'
    producer.send("a|b%c")
    for group, topic in ((forged, "a|b%c"), ("billing", forged), ("g|%", "a|b%c")):
        Consumer(broker, group, topic, client_id=forged)
    api.act("/transactions", "commit", [forged])
    values = metrics(api)
    assert values['escrow_consumer_lag{group="g|%",topic="a|b%c"}'] == 1
    assert not any("forged" in name for name in values)
    assert "\x1b" not in broker.log()
    assert "\nescrow_forged" not in broker.log()


def test_the_doctor_finds_nothing_wrong_with_a_healthy_broker(api, escrow, producer, consumer):
    producer.end(producer.prepare(), COMMIT)
    producer.prepare()
    consumer.consume()
    assert api.get("/doctor") == {"findings": []}
    assert escrow("doctor") == "Nothing is wrong.\n"


def test_the_doctor_finds_parked_conflicted_and_dead(api, escrow, producer, consumer):
    api.park(producer)
    half = producer.prepare()
    producer.end(half, COMMIT)
    producer.end(half, ROLLBACK)
    consumer.reject_all()
    report = escrow("doctor", code=1)
    for kind in ("parkedTransactions", "conflicts", "deadLetters"):
        found = finding(api, kind)
        assert found["count"] == 1
        assert found["message"] in report
        assert found["advice"] in report


def test_the_doctor_finds_pending_transactions_with_no_producer(start_broker):
    broker = start_broker(transactionCheckMax=1000)
    producer = Producer(broker)
    producer.prepare(checked=True)
    producer.close()
    found = finding(Api(broker), "noProducer")
    assert (found["subject"], found["count"]) == ("checkout", 1)


def test_the_doctor_finds_a_producer_group_shared_by_unrelated_services(broker, api):
    services = {topic: Producer(broker, "default", client_id=topic) for topic in ("orders", "stock")}
    for topic, service in services.items():
        service.prepare(topic)
    assert finding(api, "sharedProducerGroup")["subject"] == "default"


def test_the_doctor_finds_disagreeing_subscriptions(broker, api, consumer):
    rival = Consumer(broker, tags="refunded", client_id="rival")
    found = finding(api, "disagreeingSubscriptions")
    assert found["subject"] == "billing"
    assert rival.client_id in found["message"]


def test_the_doctor_finds_a_consumer_of_a_mistyped_topic(broker, api, consumer):
    mistaken = Consumer(broker, "shipping", "ordres")
    found = finding(api, "missingTopic")
    assert (found["subject"], found["count"]) == ("shipping", 1)
    assert "ordres" in found["message"]
    mistaken.close()
    eventually(lambda: api.get("/doctor") == {"findings": []})


def test_the_doctor_finds_the_group_that_fills_the_disk(start_broker):
    broker = start_broker(diskQuota="16MiB")
    api, producer = Api(broker), Producer(broker)
    producer.send()
    Consumer(broker, "abandoned").close()

    def accepted(size=10_000):
        return producer.call(SEND, producer.send_fields("orders", {}), bytes(size), accept=None)["code"] == 0

    # A small message may still fit after a large one has been refused.
    assert not all(accepted(200_000) for _ in range(200))
    assert api.get("/status")["refusingSends"]
    assert "the disk is full" in broker.log()
    assert not all(accepted() for _ in range(200))
    assert finding(api, "diskFull")["severity"] == "error"
    assert finding(api, "groupHoldsDisk")["subject"] == "abandoned"
    assert [metrics(api)[name] for name in ("escrow_refusing_sends", "escrow_sends_refused_total")] == [1, 2]
    api.post("/messages", {"topic": "orders", "body": "x"}, status=503)
    api.call("DELETE", "/groups/abandoned")
    eventually(accepted)
    eventually(lambda: not api.get("/status")["refusingSends"])


def test_the_doctor_tries_the_advertised_address(start_broker):
    # The broker listens on 127.0.0.1 only.
    [found] = CommandLine(start_broker(brokerIP1="127.0.0.2").url).json("doctor", code=1)["findings"]
    assert (found["kind"], found["subject"]) == ("unreachableAddress", "127.0.0.2")
    assert CommandLine(start_broker(brokerIP1="127.0.0.1").url).json("doctor") == {"findings": []}
