import csv
import io
import json

import contract
from broker import eventually
from remoting import COMMIT, Consumer


def test_a_replay_reaches_only_the_group_that_failed_and_only_once(broker, api, producer, consumer):
    audit = Consumer(broker, "audit")
    half = producer.prepare()
    producer.end(half, COMMIT)
    assert audit.bodies() == [b"paid"]
    consumer.reject_all()
    [letter] = api.items("/dead-letters", q="order-1")
    assert (letter["group"], letter["topic"], letter["deadReason"]) == ("billing", "orders", "rejected")
    assert api.get(f"/messages/{letter['id']}")["transactionId"] == half.id
    assert api.items("/dead-letters", group="audit") == []

    assert api.act("/dead-letters", "replay", [letter["id"]]) == ["done"]
    assert any("replay" in line and "127.0.0.1" in line for line in broker.log().splitlines())
    broker.kill()
    broker.start()
    assert api.act("/dead-letters", "replay", [letter["id"]]) == ["unchanged"]
    assert eventually(Consumer(broker).bodies) == [b"paid"]
    assert Consumer(broker, "audit").bodies() == []
    assert api.items("/dead-letters") == []
    assert api.fates(half) == {"audit": "consumed", "billing": "consumed"}


def test_a_replayed_message_can_die_again(api, producer, consumer):
    producer.send()
    consumer.reject_all()
    [first] = api.ids("/dead-letters")
    api.act("/dead-letters", "replay", [first])
    consumer.reject_all()
    [second] = api.ids("/dead-letters", q="order-1")
    assert second != first


def test_deleting_one_leaves_the_others(broker, api, producer, consumer):
    for number in range(5):
        producer.send(body=b"%d" % number)
    consumer.reject_all()
    ids = api.ids("/dead-letters", limit=2)
    assert len(set(ids)) == 5
    assert api.act("/dead-letters", "delete", [ids[2], ids[2], "nonsense"]) == ["done", "unchanged", "refused"]
    broker.kill()
    broker.start()
    assert api.ids("/dead-letters", group="billing", limit=2) == ids[:2] + ids[3:]
    assert api.get("/status")["deadLetters"] == api.get("/groups/billing")["group"]["deadLetters"] == 4
    assert api.act("/dead-letters", "replay", [ids[2]]) != ["done"]
    assert Consumer(broker).bodies() == []


def test_a_live_message_is_no_dead_letter(api, consumer):
    receipt = api.post("/messages", {"topic": "orders", "body": "live"})
    for action in ("replay", "delete"):
        assert api.act("/dead-letters", action, [receipt["id"]]) == ["refused"]
    assert consumer.bodies() == [b"live"]


def test_exports_are_whole_and_hold_no_formula(api, producer, consumer):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"]
    texts = [*formulas, 'a,"b"\nc', "x" * 5000]
    for text in texts:
        producer.send(body=text.encode(), key="=KEY()", TAGS="@tag")
    consumer.reject_all()

    letters = [json.loads(line) for line in api.get("/dead-letters/export").splitlines()]
    for letter in letters:
        contract.check_schema("Message", letter)
    assert [letter["content"]["body"] for letter in letters] == texts

    header, *rows = csv.reader(io.StringIO(api.get("/dead-letters/export", format="csv", group="billing"), newline=""))
    assert [row[header.index("body")] for row in rows] == ["'" + text for text in formulas] + texts[len(formulas) :]
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r"))] == []
