import json
import os
import pty
import re
import time
import unicodedata

import pytest

import contract
from broker import PATIENCE, eventually, free_ports
from remoting import COMMIT, ROLLBACK, Consumer


def test_a_parked_transaction_is_found_by_key_committed_and_consumed(api, escrow, producer, consumer):
    half = api.park(producer, key="order-1234")
    [listed] = escrow.json("txn", "list", "--state", "parked")
    contract.check_schema("Transaction", listed)
    assert listed["id"] == half.id
    for term in ("order-1234", half.message_id, half.id):
        assert re.search(f"Transaction +{half.id}\nState +parked", escrow("txn", "show", term))

    assert escrow("txn", "commit", half.id) == "Committed 1 transaction.\n"
    assert escrow("txn", "commit", half.id) == "Committed 0 transactions; 1 needed no change.\n"
    assert consumer.bodies() == [b"paid"]
    assert re.search(r"commit +operator(.|\n)*billing +consumed", escrow("txn", "show", "order-1234"))
    assert escrow.json("txn", "show", "order-1234") == [api.story(half)]


def test_a_dead_letter_is_found_by_key_replayed_and_consumed(broker, escrow, producer, consumer):
    audit = Consumer(broker, "audit")
    producer.end(producer.prepare(key="order-1234"), COMMIT)
    audit.consume()
    consumer.reject_all()
    [letter] = escrow.json("dlq", "list", "--key", "order-1234")
    assert re.search(f"{letter['id']} .* billing +orders +1 +rejected +order-1234", escrow("dlq", "list"))
    for term in (letter["id"], "order-1234"):
        assert re.search("Dead because +rejected", escrow("dlq", "show", term))

    assert escrow("dlq", "replay", letter["id"]) == "Replayed 1 dead letter.\n"
    assert (eventually(consumer.bodies), audit.bodies()) == ([b"paid"], [])
    assert re.search("billing +consumed", escrow("txn", "show", "order-1234"))
    assert escrow.json("dlq", "list") == []


def test_dead_letters_are_exported_and_deleted(api, escrow, producer, consumer):
    producer.send()
    consumer.reject_all()
    assert escrow("dlq", "export") == api.get("/dead-letters/export") != ""
    assert escrow("dlq", "export", "--format", "csv") == api.get("/dead-letters/export", format="csv")
    assert "redirect it" in escrow.at_terminal("dlq", "export", code=2)
    assert "--yes" in escrow.error("dlq", "delete", "--group", "billing", code=2)
    assert escrow("dlq", "delete", "--all", "--yes") == "Deleted 1 dead letter.\n"
    assert api.items("/dead-letters") == []


def test_json_and_bulk_actions_follow_every_page(api, escrow, producer):
    ids = producer.prepare_many(1100)
    other = producer.prepare("stock")
    assert [item["id"] for item in escrow.json("txn", "list", "--state", "pending", "--topic", "orders")] == ids
    assert len(escrow.json("txn", "list", "--limit", 3)) == 3
    table, note = escrow.run("txn", "list")
    assert (len(table.splitlines()), "--all" in note) == (51, True)

    assert "commit 1100 transactions" in escrow.error("txn", "commit", "--topic", "orders", code=2)
    assert escrow("txn", "commit", "--topic", "orders", "--yes") == "Committed 1100 transactions.\n"
    assert api.ids("/transactions", state="open") == [other.id]


def test_long_work_shows_progress_on_a_terminal(escrow, producer):
    producer.prepare_many(400)
    ours, theirs = pty.openpty()
    with escrow.start("txn", "list", "--json", stderr=theirs) as listing:
        # The pipe fills, so the work lasts for as long as its reader dawdles.
        output = listing.stdout.read(1)
        time.sleep(0.3)
        output += listing.stdout.read()
    os.close(theirs)
    assert re.search(rb"Listed: \d+", os.read(ours, 4096))
    os.close(ours)
    assert len(json.loads(output)) == 400


def test_ids_come_from_standard_input_and_refusals_are_named(api, escrow, producer):
    first, second, committed = (producer.prepare() for _ in range(3))
    producer.end(committed, COMMIT)
    assert escrow("txn", "recheck", first.id, second.id) == "Rechecking 2 transactions.\n"
    lines = f"{first.id}\n{committed.id}\n{second.id}\n".encode()
    output, errors = escrow.run("txn", "rollback", "-", "--yes", "--json", stdin=lines, code=1)
    assert [result["outcome"] for result in json.loads(output)] == ["done", "refused", "done"]
    assert committed.id in errors
    assert api.ids("/transactions", state="open") == []


def test_destruction_needs_consent(api, escrow, producer):
    half = producer.prepare()
    assert "--yes" in escrow.error("txn", "rollback", half.id, stdin=b"y\n", code=2)
    assert "nothing was changed" in escrow.at_terminal("txn", "rollback", half.id, typed="\n", code=1)
    assert "must not be empty" in escrow.error("txn", "rollback", "--key", "", "--yes", code=2)
    assert "give either" in escrow.error("txn", "rollback", "--yes", code=2)
    assert "give either" in escrow.error("txn", "rollback", half.id, "--topic", "stock", "--yes", code=2)
    assert api.state(half) == "pending"
    assert "roll back 1 transaction" in escrow.at_terminal("txn", "rollback", half.id, typed="y\n")
    assert api.state(half) == "rolledBack"


def test_topics_are_managed(escrow):
    assert escrow.json("topic", "create", "a|b%20c", "--queues", 3)["topic"]["name"] == "a|b%20c"
    escrow("topic", "update", "a|b%20c", "--writable", "false")
    assert re.search("Queues +3\nReadable +yes\nWritable +no", escrow("topic", "show", "a|b%20c"))
    assert re.fullmatch(r"TOPIC .*\na\|b%20c +3 +yes +no +0 +-\n", escrow("topic", "list"))
    escrow("topic", "update", "mistyped", "--queues", 3, code=3)
    escrow("topic", "delete", "a|b%20c", code=2)
    assert escrow("topic", "delete", "a|b%20c", "--yes") == "Deleted a|b%20c.\n"
    assert escrow.run("topic", "list") == ("", "No topics.\n")


def test_groups_are_managed(escrow, producer, consumer):
    assert escrow.json("group", "create", "audit", "--max-retries", 2)["group"]["maxRetries"] == 2
    assert escrow.json("group", "update", "audit", "--ordered", "true")["group"]["ordered"] is True
    assert escrow.json("group", "update", "audit", "--consume", "false")["group"]["consumeEnabled"] is False
    escrow("group", "delete", "audit", "--yes")
    producer.send()
    assert re.fullmatch("GROUP .*\nbilling +1 +1 +0 +orders\n", escrow("group", "list"))
    assert consumer.client_id in escrow("group", "show", "billing")
    assert producer.client_id in escrow("clients")
    assert re.search("Lag +1\n", escrow("status"))

    consumer.close()
    eventually(lambda: escrow.json("group", "show", "billing")["members"] == [])
    reset = ("group", "reset", "billing", "--topic", "orders", "--to")
    a_minute_ago = time.strftime("%F %T", time.gmtime(time.time() - 60))
    for place, lag in (("latest", 0), (a_minute_ago, 1)):
        assert escrow.json(*reset, place, "--yes")["group"]["lag"] == lag
    assert "--to must be" in escrow.error(*reset, "noon", "--yes", code=2)
    assert "--yes" in escrow.error(*reset, "latest", code=2)


def test_messages_are_sent_and_shown(escrow, consumer):
    options = ("--tag", "paid", "--key", "a", "--key", "b", "--property", "shop=x=7", "--queue", 0)
    receipt = escrow.json("send", *options, "orders", "[1,2]")
    escrow("send", "orders", "--queue", 1, stdin=bytes(range(256)))
    assert consumer.bodies() == [b"[1,2]", bytes(range(256))]
    assert re.search(r"256 B, binary\)\n.* paid +a b +\[1,2\]\n", escrow("message", "list", "--topic", "orders"))
    assert re.search("shop +x=7", escrow("message", "show", receipt["id"]))
    assert escrow("message", "show", "b") == escrow("message", "show", receipt["id"])


def test_tail_follows_a_topic(escrow, producer):
    producer.send(body=b"before")
    with escrow.start("tail", "orders", "--count", 2, "--json") as tail:
        try:
            assert b"Waiting" in tail.stderr.readline()
            producer.send(body=b"one")
            producer.send(body=b"two")
            lines = tail.communicate(timeout=PATIENCE)[0].splitlines()
        finally:
            tail.kill()
    assert [json.loads(line)["content"]["body"] for line in lines] == ["one", "two"]
    assert escrow("tail", "orders", "--from-start", "-n", 1).endswith("order-1  before\n")


def test_a_users_text_cannot_drive_the_terminal(escrow, producer):
    hostile = "\x1b[2J\x9b\u202e\r\n\x7f!"
    half = producer.prepare(body=hostile.encode(), key=f"plain k{hostile}", TAGS=hostile, **{hostile: hostile})
    producer.end(half, COMMIT)
    for words in (
        ("txn", "list"),
        ("txn", "show", "plain"),
        ("message", "list", "--topic", "orders"),
        ("tail", "orders", "--from-start", "-n", 1),
    ):
        assert r"\x1b[2J\u009b\u202e\x0d\n\x7f!" in escrow(*words)
        for output in (escrow(*words), escrow(*words, "--json")):
            assert output.replace("\n", "").isprintable(), words
    assert escrow.error("txn", "show", hostile, code=3).rstrip().isprintable()


def test_tables_line_up_around_wide_characters(escrow, producer):
    for key in ("订单一二三四", "order", "e\u0301", "单" * 100):
        producer.send(key=key, body=b"BODY")

    def columns(text):
        return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) == "W" else 1 for c in text)

    lines = escrow("message", "list", "--topic", "orders", LC_ALL="C").splitlines()
    assert len(lines) == 5
    assert len({columns(line.partition("BODY")[0]) for line in lines}) == 1
    assert "单" * 20 + "…" in lines[1]


def test_the_server_may_be_named_before_or_after_the_command(broker, escrow):
    closed = f"http://127.0.0.1:{free_ports(1)}"
    assert "--server" in escrow.error("status", code=4, ESCROW_SERVER=closed)
    assert escrow("--server", broker.url, "--json", "txn", "list", ESCROW_SERVER=closed) == "[]\n"
    assert escrow.json("txn", "list", "--server", broker.url + "/", ESCROW_SERVER=closed) == []
    assert "httpPort" in escrow.error("status", "--server", f"127.0.0.1:{broker.port}", code=4)
    assert "secret" not in escrow.error("status", "--server", "http://me:secret@127.0.0.1", code=2)


@pytest.mark.parametrize(
    ("words", "code", "hint"),
    [
        ((), 2, "Subcommands"),
        (("txn",), 2, "rollback"),
        (("txn", "list", "--state", "lost"), 2, "parked"),
        (("txn", "list", "--limit", "many"), 2, "whole number"),
        (("message", "list"), 2, "--topic"),
        (("topic", "create", "orders", "--queues", 0), 2, "queues"),
        (("txn", "show", "a/b"), 3, "a/b"),
        (("config", "--set", "listenPort=none"), 1, "listenPort"),
    ],
)
def test_errors_have_their_exit_codes_and_say_what_to_do(escrow, words, code, hint):
    assert hint in escrow.error(*words, code=code)


def test_config_reads_a_file_and_overrides(escrow, tmp_path):
    file = tmp_path / "broker.conf"
    file.write_text("brokerName=from-file\nbrokerClusterName=overridden\n")
    output = escrow("config", "-c", file, "--set", "brokerClusterName=from-option")
    assert ("from-file" in output, "from-option" in output, "overridden" in output) == (True, True, False)


def test_bench_is_reached(broker, escrow):
    report = escrow.json("bench", "--namesrv", f"127.0.0.1:{broker.name_server_port}", "--count", 10)
    assert report["delivered"] == 10


def test_a_conflict_is_marked_in_the_story(escrow, producer):
    half = producer.prepare()
    producer.end(half, COMMIT)
    producer.end(half, ROLLBACK)
    assert re.search(r"rollback \(conflict\) +sender", escrow("txn", "show", half.id))


def test_a_single_node_says_that_there_is_no_cluster(escrow, api):
    for words in (["status"], ["status", "--wait"], ["transfer"], ["drain", "a"], ["undrain", "a"], ["remove", "a"]):
        assert "there is no cluster" in escrow.error("cluster", *words, code=3)
    assert "there is no cluster" in escrow.error("cluster", "grow", 2, code=3)
    assert "etcdEndpoints" in api.get("/cluster", status=404)["error"]["message"]

    # It is shard 0, and all that there is to spread over.
    assert escrow.json("topic", "create", "orders", "--spread")["topic"]["name"] == "orders"
    assert escrow.json("status", "--shard", 0)["topics"] == 1
    assert "there is no cluster" in escrow.error("status", "--shard", 1, code=3)
