"""The HTTP API, with every answer checked against its contract."""

import base64
import http.client
import json
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import contract
from broker import PATIENCE, eventually


class Api:
    def __init__(self, broker, account=None):
        self._address = urlsplit(broker.url).netloc
        self._headers = {}
        if account:
            self._headers["Authorization"] = "Basic " + base64.b64encode(":".join(account).encode()).decode()

    def raw(self, method, target, body=None, headers=None):
        """Any path of the server. Returns the response and its body."""
        with closing(http.client.HTTPConnection(self._address, timeout=PATIENCE)) as connection:
            connection.request(method, target, body, self._headers | (headers or {}))
            response = connection.getresponse()
            return response, response.read()

    def call(self, method, path, body=None, status=200, headers=None, query=None):
        if body is not None:
            headers = {"Content-Type": "application/json"} | (headers or {})
        text = body if body is None or isinstance(body, bytes) else json.dumps(body)
        target = f"/api/v1{path}?{urlencode(query)}" if query else f"/api/v1{path}"
        response, answer = self.raw(method, target, text, headers)
        assert response.status == status, answer
        return contract.check(method, path, status, response.getheader("Content-Type", ""), answer)

    def get(self, path, status=200, **query):
        return self.call("GET", path, status=status, query=query)

    def post(self, path, body=None, status=200):
        return self.call("POST", path, body, status)

    def pages(self, path, **query):
        page = self.get(path, **query)
        yield page["items"]
        while page["next"] is not None:
            page = self.get(path, **query, cursor=page["next"])
            yield page["items"]

    def items(self, path, **query):
        return [item for page in self.pages(path, **query) for item in page]

    def ids(self, path, **query):
        return [item["id"] for item in self.items(path, **query)]

    def act(self, path, action, ids):
        """Returns the outcome for each id."""
        results = self.post(f"{path}/actions", {"action": action, "ids": ids})["results"]
        assert [result["id"] for result in results] == ids
        return [result["outcome"] for result in results]

    def story(self, half):
        return self.get(f"/transactions/{half.id}")

    def state(self, half):
        return self.story(half)["transaction"]["state"]

    def fates(self, half):
        """What each group has made of a committed transaction."""
        return {fate["group"]: fate["state"] for fate in self.story(half)["delivery"]["groups"]}

    def park(self, producer, **message):
        """A transaction whose producer never answers."""
        half = producer.prepare(checked=True, **message)
        eventually(lambda: self.state(half) == "parked")
        return half
