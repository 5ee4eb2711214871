import pytest

from api import Api
from broker import eventually
from remoting import COMMIT, ROLLBACK, UNKNOWN, Consumer, Producer


def events(story):
    return [(event["kind"], event["source"]) for event in story["events"]]


def test_lists_by_state_topic_and_group(broker, api, producer):
    pending, committed, rolled_back = (producer.prepare() for _ in range(3))
    producer.end(committed, COMMIT)
    producer.end(rolled_back, ROLLBACK)
    producer.end(rolled_back, COMMIT)
    ahead, held = (producer.prepare("stock", ESCROW_ORDER_KEY="shelf-1") for _ in range(2))
    producer.end(held, COMMIT)
    parked = api.park(Producer(broker, "returns"))

    expected = {
        "pending": [pending, ahead],
        "parked": [parked],
        "held": [held],
        "open": [pending, ahead, held, parked],
        "committed": [committed],
        "rolledBack": [rolled_back],
        "conflicted": [rolled_back],
    }
    assert {state: api.ids("/transactions", state=state) for state in expected} == {
        state: [half.id for half in halves] for state, halves in expected.items()
    }
    assert api.ids("/transactions", topic="stock") == [held.id, ahead.id]
    assert api.ids("/transactions", group="returns") == [parked.id]
    assert api.ids("/transactions", group="returns", topic="stock") == []
    status = api.get("/status")
    assert [status[name] for name in ("pending", "parked", "held", "conflicted")] == [2, 1, 1, 1]


def test_pages_hold_each_transaction_once(api, producer):
    ids = producer.prepare_many(23)
    assert [len(page) for page in api.pages("/transactions", state="pending", limit=10)] == [10, 10, 3]
    assert api.ids("/transactions", state="pending", limit=10) == ids
    assert api.ids("/transactions", limit=7) == ids[::-1]


def test_settling_a_page_does_not_shift_the_next(api, producer):
    ids = producer.prepare_many(9)
    seen = []
    for page in api.pages("/transactions", state="open", limit=4):
        seen += [item["id"] for item in page]
        api.act("/transactions", "commit", seen)
    assert seen == ids


@pytest.mark.parametrize("verdict", [None, COMMIT, ROLLBACK])
def test_is_found_by_every_kind_of_id(api, producer, verdict):
    producer.prepare(key="order-12345")
    half = producer.prepare(key="order-1234 订单/1234+a&b")
    if verdict:
        producer.end(half, verdict)
    for term in ("order-1234", "订单/1234+a&b", half.message_id, half.offset_id, half.id):
        assert api.ids("/transactions", q=term) == [half.id], term
    assert api.ids("/transactions", q="order-123") == []
    assert api.ids("/transactions", q="order-1234", topic="stock") == []


def test_a_search_has_pages_too(api, producer):
    ids = [producer.prepare(key="again").id for _ in range(5)]
    assert api.ids("/transactions", q="again", limit=2) == ids[::-1]


def test_the_whole_story_survives_a_kill(start_broker):
    broker = start_broker(transactionCheckMax=1000)
    api, producer = Api(broker), Producer(broker)
    half = producer.prepare(checked=True, TAGS="paid")
    billing, audit = Consumer(broker, "billing"), Consumer(broker, "audit")
    shipping, refunds = Consumer(broker, "shipping"), Consumer(broker, "refunds", tags="refunded")
    Consumer(broker, "idle")
    producer.await_check()
    producer.end(half, UNKNOWN, from_check=True)
    producer.await_check()
    producer.end(half, COMMIT, from_check=True)
    producer.end(half, ROLLBACK)
    assert (audit.bodies(), refunds.bodies()) == ([b"paid"], [])
    shipping.fail(*shipping.consume(), delay_level=2)
    billing.fail(*billing.consume())
    billing.fail(*eventually(billing.consume))

    story = api.story(half)
    assert [event for event in events(story) if event[0] not in ("stored", "asked", "published")] == [
        ("unknown", "check"),
        ("commit", "check"),
        ("rollback", "sender"),
    ]
    assert story["events"][0]["kind"] == "stored"
    asked = [event["who"] for event in story["events"] if event["kind"] == "asked"]
    assert len(asked) == story["transaction"]["checks"] >= 2
    assert all(producer.client_id in who for who in asked)
    assert [event["kind"] for event in story["events"] if event["conflict"]] == ["rollback"]
    assert [story["transaction"][name] for name in ("state", "decidedBy", "conflicted")] == ["committed", "check", True]
    assert (story["delivery"]["queue"], story["delivery"]["offset"]) == (0, 0)
    fates = {fate["group"]: fate for fate in story["delivery"]["groups"]}
    assert {group: (fate["state"], fate["attempts"]) for group, fate in fates.items()} == {
        "audit": ("consumed", 0),
        "billing": ("dead", 2),
        "idle": ("waiting", 0),
        "refunds": ("filtered", 0),
        "shipping": ("retrying", 1),
    }
    assert fates["shipping"]["nextAttemptAt"] > api.get("/status")["now"]
    assert [fates["billing"]["deadLetterId"]] == api.ids("/dead-letters")

    broker.kill()
    broker.start()
    story["transaction"]["producerConnected"] = False
    assert api.story(half) == story


def test_a_checks_rollback_is_first_a_doubt_and_then_given_up(start_broker):
    broker = start_broker(transactionCheckMax=8)
    api, producer = Api(broker), Producer(broker)
    half = producer.prepare(checked=True)
    producer.await_check()
    producer.end(half, ROLLBACK, from_check=True)
    assert api.story(half)["transaction"]["doubted"]
    eventually(lambda: api.state(half) == "rolledBack")
    story = api.story(half)
    assert [event["final"] for event in story["events"] if event["kind"] == "rollback"] == [False]
    assert story["events"][-1]["kind"] == "givenUp"


def test_a_repeated_commit_delivers_once_and_is_logged(broker, api, producer, consumer):
    half = api.park(producer)
    assert consumer.bodies() == []
    assert [api.post(f"/transactions/{half.id}/commit")["outcome"] for _ in range(2)] == ["done", "unchanged"]
    assert api.fates(half) == {"billing": "waiting"}
    assert consumer.bodies() == [b"paid"]
    assert api.fates(half) == {"billing": "consumed"}
    [commit] = [event for event in api.story(half)["events"] if event["kind"] == "commit"]
    assert commit["source"] == "operator"
    assert "127.0.0.1" in commit["who"]
    assert any(all(word in line for word in ("commit", half.id, "127.0.0.1")) for line in broker.log().splitlines())


def test_an_answered_verdict_is_durable_and_final(broker, api, producer, consumer):
    half = producer.prepare()
    assert api.post(f"/transactions/{half.id}/rollback")["outcome"] == "done"
    broker.kill()
    broker.start()
    assert api.post(f"/transactions/{half.id}/rollback")["outcome"] == "unchanged"
    api.post(f"/transactions/{half.id}/commit", status=409)
    Producer(broker).end(half, COMMIT)
    assert api.state(half) == "rolledBack"
    assert Consumer(broker).bodies() == []


def test_a_recheck_asks_the_producer_afresh(broker, api, producer):
    half = api.park(producer)
    producer.close()
    healthy = Producer(broker)
    assert api.post(f"/transactions/{half.id}/recheck")["outcome"] == "done"
    healthy.await_check()
    healthy.end(half, COMMIT, from_check=True)
    assert api.state(half) == "committed"
    assert ("recheck", "operator") in events(api.story(half))


def test_each_id_in_bulk_has_its_own_outcome(api, producer, consumer):
    fresh, committed, rolled_back = (producer.prepare() for _ in range(3))
    producer.end(committed, COMMIT)
    producer.end(rolled_back, ROLLBACK)
    ids = [fresh.id, committed.id, rolled_back.id, "nonsense", fresh.id]
    assert api.act("/transactions", "commit", ids) == ["done", "unchanged", "refused", "refused", "unchanged"]
    assert len(consumer.consume()) == 2


def test_a_delayed_commit_is_scheduled(api, producer, consumer):
    half = producer.prepare(ESCROW_DELAY_MS="3600000")
    api.post(f"/transactions/{half.id}/commit")
    story = api.story(half)
    assert story["events"][-1]["kind"] == "scheduled"
    assert story["delivery"]["offset"] is None
    assert consumer.bodies() == []


def test_a_list_can_be_cut_down_to_its_ids(api, producer):
    ids = [{"id": producer.prepare().id} for _ in range(3)]
    assert api.items("/transactions", state="open", only="id", limit=2) == ids
    assert api.items("/transactions", q=ids[1]["id"], only="id") == ids[1:2]
    assert api.get("/transactions", status=400, only="body")["error"]["field"] == "only"
