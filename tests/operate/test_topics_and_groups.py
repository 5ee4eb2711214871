import time

from broker import eventually
from remoting import SEND, Consumer


def test_a_topic_is_created_changed_and_deleted(api, producer):
    assert api.call("PUT", "/topics/stock", {})["topic"]["queues"] == 4
    api.call("PUT", "/topics/stock", {"queues": 6})
    producer.send("stock")
    detail = api.call("PUT", "/topics/stock", {"writable": False})
    assert [detail["topic"][name] for name in ("queues", "readable", "writable", "messages")] == [6, True, False, 1]
    assert detail == api.get("/topics/stock")
    assert producer.call(SEND, producer.send_fields("stock", {}), b"late", accept=None)["code"] != 0
    assert [api.call("DELETE", "/topics/stock")["outcome"] for _ in range(2)] == ["done", "unchanged"]
    api.get("/topics/stock", status=404)


def test_fewer_queues_strand_no_message(api, consumer):
    api.post("/messages", {"topic": "orders", "body": "in the last queue", "queue": 1})
    api.call("PUT", "/topics/orders", {"queues": 1})
    assert consumer.bodies() == [b"in the last queue"]


def test_lists_come_by_name_in_pages(api):
    names = [f"shop-{number}" for number in range(5)]
    for path in ("/topics", "/groups"):
        for name in ["other", *reversed(names)]:
            api.call("PUT", f"{path}/{name}", {})
        assert [item["name"] for item in api.items(path, q="hop", limit=2)] == names


def test_system_topics_are_listed_on_request(api, producer, consumer):
    producer.send()
    consumer.reject_all()
    assert [topic["name"] for topic in api.items("/topics")] == ["orders"]
    assert "%DLQ%billing" in [topic["name"] for topic in api.items("/topics", system="true")]
    assert api.get("/topics/%25DLQ%25billing")["topic"]["system"]


def test_a_group_shows_its_members_and_lag(api, producer, consumer):
    for _ in range(3):
        producer.send()
    detail = api.get("/groups/billing")
    assert [member["id"] for member in detail["members"]] == [consumer.client_id]
    assert (detail["group"]["lag"], detail["group"]["topics"]) == (3, ["orders"])
    assert api.get("/topics/orders")["groups"] == [{"group": "billing", "lag": 3}]
    consumer.consume()
    assert api.get("/groups/billing")["group"]["lag"] == 0


def test_a_deleted_group_keeps_its_dead_letters(api, producer, consumer):
    producer.send()
    consumer.reject_all()
    consumer.close()
    api.call("PUT", "/groups/billing", {"maxRetries": 3})
    group = api.call("PUT", "/groups/billing", {"consumeEnabled": False})["group"]
    assert (group["maxRetries"], group["consumeEnabled"]) == (3, False)
    assert [api.call("DELETE", "/groups/billing")["outcome"] for _ in range(2)] == ["done", "unchanged"]
    api.get("/groups/billing", status=404)
    assert len(api.items("/dead-letters", group="billing")) == 1


def test_offsets_are_reset_to_either_end_or_a_time(broker, api, producer, consumer):
    producer.send(body=b"old")
    time.sleep(0.02)
    between = api.get("/status")["now"]
    producer.send(body=b"new")
    consumer.close()
    eventually(lambda: api.get("/groups/billing")["members"] == [])
    for place, lag in (("latest", 0), ("earliest", 2), (between, 1), (between, 1)):
        assert api.post("/groups/billing/reset-offsets", {"topic": "orders", "to": place})["group"]["lag"] == lag
    assert Consumer(broker).bodies() == [b"new"]


def test_clients_are_listed_while_connected(api, producer, consumer):
    def groups():
        return {c["id"]: (c["producerGroups"], c["consumerGroups"]) for c in api.items("/clients", limit=1)}

    assert groups() == {producer.client_id: (["checkout"], []), consumer.client_id: ([], ["billing"])}
    producer.close()
    eventually(lambda: list(groups()) == [consumer.client_id])
