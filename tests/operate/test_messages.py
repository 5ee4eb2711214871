import base64
import zlib

from broker import eventually
from remoting import COMMIT


def bodies(items):
    return [item["content"]["body"] for item in items]


def test_a_sent_message_is_stored_as_given(api, consumer):
    message = {"topic": "orders", "body": "已付", "tag": "paid", "keys": ["a", "b"], "properties": {"shop": "7"}}
    receipt = api.post("/messages", message | {"queue": 1})
    story = api.get(f"/messages/{receipt['id']}")
    content = story["message"]["content"]
    assert (content["body"], content["tag"], content["keys"]) == ("已付", "paid", ["a", "b"])
    assert content["properties"]["shop"] == "7"
    assert (story["message"]["queue"], story["transactionId"]) == (1, None)
    assert consumer.bodies() == ["已付".encode()]
    for term in ("b", content["messageId"]):
        assert api.ids("/messages", q=term) == [receipt["id"]]


def test_a_delayed_message_arrives_later(api, consumer):
    far = api.post("/messages", {"topic": "orders", "body": "far", "delayMs": 3_600_000})
    api.post("/messages", {"topic": "orders", "body": "near", "delayMs": 50})
    assert eventually(consumer.bodies) == [b"near"]
    assert api.get(f"/messages/{far['id']}")["message"]["offset"] is None


def test_pages_merge_the_queues_of_a_topic(api, consumer):
    numbers = [str(number) for number in range(9)]
    ids = [api.post("/messages", {"topic": "orders", "body": n, "queue": int(n) % 2})["id"] for n in numbers]
    assert bodies(api.items("/messages", topic="orders", limit=2)) == numbers[::-1]
    assert bodies(api.items("/messages", topic="orders", queue=1, limit=3)) == ["7", "5", "3", "1"]
    assert bodies(api.get("/messages", topic="orders", after="0", limit=3)["items"]) == numbers[:3]
    assert bodies(api.items("/messages", topic="orders", after=ids[3], limit=2)) == numbers[4:]


def test_only_a_committed_transaction_is_a_message(api, producer):
    producer.prepare()
    half = producer.prepare()
    producer.end(half, COMMIT)
    [message] = api.ids("/messages", topic="orders")
    assert api.ids("/messages", q="order-1") == [message] == [api.story(half)["delivery"]["id"]]
    assert api.get(f"/messages/{message}")["transactionId"] == half.id


def test_binary_long_and_compressed_bodies(api, producer):
    long_text = "订" * 1000
    producer.send(key="binary", body=bytes(range(256)))
    producer.send(key="long", body=zlib.compress(long_text.encode()), flags=1)

    [binary] = (item["content"] for item in api.items("/messages", q="binary"))
    assert binary["bodyEncoding"] == "base64"
    assert base64.b64decode(binary["body"]) == bytes(range(256))
    [listed] = api.items("/messages", q="long")
    assert (listed["content"]["body"], listed["content"]["bodyTruncated"]) == ("订" * 341, True)
    whole = api.get(f"/messages/{listed['id']}")["message"]["content"]
    assert (whole["body"], whole["bodyTruncated"]) == (long_text, False)
