import pytest

from api import Api
from broker import Broker

BAD = [
    ("GET", "/transactions", {"state": "lost"}, "state"),
    ("GET", "/transactions", {"limit": 0}, "limit"),
    ("GET", "/transactions", {"limit": 1001}, "limit"),
    ("GET", "/transactions", {"limit": "9" * 30}, "limit"),
    ("GET", "/transactions", {"cursor": b"\xff?"}, "cursor"),
    ("GET", "/history", {"since": -1}, "since"),
    ("GET", "/messages", {}, "topic"),
    ("GET", "/messages", {"topic": "orders", "queue": "first"}, "queue"),
    ("GET", "/messages", {"topic": "orders", "after": "yesterday"}, "after"),
    ("GET", "/topics", {"system": "maybe"}, "system"),
    ("GET", "/dead-letters/export", {"format": "xml"}, "format"),
    ("POST", "/transactions/actions", {"action": "forget", "ids": ["1"]}, "action"),
    ("POST", "/transactions/actions", {"action": "commit"}, "ids"),
    ("POST", "/transactions/actions", {"action": "commit", "ids": []}, "ids"),
    ("POST", "/transactions/actions", {"action": "commit", "ids": [1]}, "ids"),
    ("POST", "/dead-letters/actions", {"action": "replay", "ids": ["1"] * 1001}, "ids"),
    ("POST", "/messages", {"body": "x"}, "topic"),
    ("POST", "/messages", {"topic": "no spaces", "body": "x"}, "topic"),
    ("POST", "/messages", {"topic": "orders"}, "body"),
    ("POST", "/messages", {"topic": "orders", "bodyBase64": "!"}, "bodyBase64"),
    ("POST", "/messages", {"topic": "orders", "body": "x", "keys": "k"}, "keys"),
    ("POST", "/messages", {"topic": "orders", "body": "x", "tag": "a\x02TRAN_MSG\x01true"}, "tag"),
    ("POST", "/messages", {"topic": "orders", "body": "x", "properties": {"a": 1}}, "properties"),
    ("POST", "/messages", {"topic": "orders", "body": "x", "queue": 99}, "queue"),
    ("POST", "/messages", {"topic": "orders", "body": "x", "delayMs": -1}, "delayMs"),
    ("POST", "/messages", {"topic": "orders", "body": "x", "delayMs": 2**63 - 1}, "delayMs"),
    ("PUT", "/topics/orders", {"queues": 0}, "queues"),
    ("PUT", "/topics/orders", {"queues": 1.5}, "queues"),
    ("PUT", "/topics/orders", {"readable": "yes"}, "readable"),
    ("PUT", "/topics/no%20spaces", {}, "name"),
    ("PUT", "/groups/no%20spaces", {}, "name"),
    ("PUT", "/groups/billing", {"maxRetries": 65536}, "maxRetries"),
    ("POST", "/groups/billing/reset-offsets", {"to": "latest"}, "topic"),
    ("POST", "/groups/billing/reset-offsets", {"topic": "orders", "to": "middle"}, "to"),
]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """One broker serves them all, since none of these requests may change it."""
    broker = Broker(tmp_path_factory.mktemp("broker"))
    try:
        api = Api(broker)
        api.call("PUT", "/topics/orders", {})
        api.call("PUT", "/groups/billing", {})
        yield api
        assert [(topic["name"], topic["messages"]) for topic in api.items("/topics")] == [("orders", 0)]
    finally:
        broker.kill()


@pytest.mark.parametrize(("method", "path", "fields", "culprit"), BAD)
def test_a_bad_request_names_its_field(api, method, path, fields, culprit):
    answer = api.get(path, status=400, **fields) if method == "GET" else api.call(method, path, fields, status=400)
    assert answer["error"].get("field") == culprit, answer


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"topic":"\xff"}', b"[" * 100_000], ids=len)
def test_a_body_must_be_a_json_object(api, body):
    api.post("/messages", body, status=400)


def test_a_body_must_be_declared_as_json(api):
    api.call("PUT", "/topics/formed", b"{}", status=415, headers={"Content-Type": "text/plain"})


def test_an_oversized_message_is_refused(api):
    answer = api.post("/messages", {"topic": "orders", "body": "x" * (4 * 2**20 + 1)}, status=400)
    assert answer["error"].get("field") == "body", answer


@pytest.mark.parametrize(
    "path",
    ["/transactions/nonsense", "/messages/7", "/messages/99999999999", "/topics/%ff", "/groups/none", "/nowhere"],
)
def test_what_does_not_exist_is_not_found(api, path):
    api.get(path, status=404)


def test_a_page_under_another_name_cannot_read(api):
    for path in ("/api/v1/status", "/metrics", "/"):
        assert api.raw("GET", path, headers={"Host": "shop.example"})[0].status == 403, path
    api.call("GET", "/status", headers={"Host": "127.0.0.1.shop.example"}, status=403)
    api.call("GET", "/status", headers={"Host": "localhost:1234"})


@pytest.mark.parametrize("origin", ["http://shop.example", "http://localhost:1", "null"])
def test_a_page_of_another_origin_cannot_act(api, origin):
    api.call("DELETE", "/topics/orders", headers={"Origin": origin}, status=403)


def test_the_dashboards_own_origin_can_act(api):
    api.call("PUT", "/groups/billing", {}, headers={"Host": "localhost:1234", "Origin": "http://localhost:1234"})
