import json
import subprocess

import pytest

from api import Api
from broker import BINARY, eventually
from command_line import CommandLine
from remoting import Producer

ADMIN = ("on-call", "admin:secret-1")
READER = ("support", "reader-secret-2")
APPLICATION = ("shop", "shop-secret-3")
# The test's producer signs nothing, so it is trusted by its address. That trust must not reach HTTP.
ACCOUNTS = f"""
globalWhiteRemoteAddresses: [127.0.0.1]
accounts:
  - {{ accessKey: {ADMIN[0]}, secretKey: "{ADMIN[1]}", admin: true }}
  - {{ accessKey: {READER[0]}, secretKey: {READER[1]}, readOnly: true }}
  - {{ accessKey: {APPLICATION[0]}, secretKey: {APPLICATION[1]}, defaultTopicPerm: PUB|SUB }}
"""


@pytest.fixture
def accounts_file(tmp_path):
    file = tmp_path / "plain_acl.yml"
    file.touch(mode=0o600)
    file.write_text(ACCOUNTS)
    return file


@pytest.fixture
def broker(start_broker, accounts_file):
    return start_broker(aclEnable="true", aclFile=accounts_file)


def signed_in(account):
    return {"ESCROW_ACCESS_KEY": account[0], "ESCROW_SECRET_KEY": account[1]}


def test_the_api_needs_an_operators_account(broker, api):
    for account in (None, (ADMIN[0], READER[1]), (ADMIN[0], ""), ("nobody", ADMIN[1])):
        Api(broker, account).get("/status", status=401)
    Api(broker, APPLICATION).get("/transactions", status=403)
    assert api.raw("GET", "/api/v1/status")[0].getheader("WWW-Authenticate").startswith("Basic")
    assert [api.raw("GET", path)[0].status for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
    assert not any(secret in broker.log() for _, secret in (ADMIN, READER, APPLICATION))


@pytest.mark.parametrize("protocol", ["remoting", "grpc"])
def test_the_load_generator_signs_and_speaks_tls(start_broker, accounts_file, protocol):
    accounts_file.write_text(ACCOUNTS.replace("globalWhiteRemoteAddresses: [127.0.0.1]", ""))
    broker = start_broker(aclEnable="true", aclFile=accounts_file, tlsMode="enforcing", httpPort=0)
    load = [BINARY, "bench", f"--namesrv=127.0.0.1:{broker.name_server_port}", "--count=300", "--patience=5", "--json"]
    load += [f"--grpc=127.0.0.1:{broker.grpc_port}"] if protocol == "grpc" else []

    def run(account, *options):
        return subprocess.run([*load, *options], env=signed_in(account), capture_output=True, text=True)

    assert json.loads(run(ADMIN, "--tls").stdout)["delivered"] == 300
    assert "code 16" in run((ADMIN[0], "not the secret"), "--tls").stderr
    assert run(ADMIN).returncode == 2


def test_a_reader_sees_everything_and_changes_nothing(broker):
    half = Producer(broker).prepare()
    reader = Api(broker, READER)
    assert [reader.get("/status")[name] for name in ("user", "mayAct")] == [READER[0], False]
    assert reader.raw("GET", "/metrics")[0].status == 200
    for method, path, body in (
        ("POST", f"/transactions/{half.id}/commit", None),
        ("POST", "/transactions/actions", {"action": "commit", "ids": [half.id]}),
        ("POST", "/dead-letters/actions", {"action": "delete", "ids": ["1"]}),
        ("POST", "/messages", {"topic": "orders", "body": "x"}),
        ("POST", "/groups/billing/reset-offsets", {"topic": "orders", "to": "latest"}),
        ("PUT", "/topics/orders", {}),
        ("PUT", "/groups/billing", {}),
        ("DELETE", "/topics/orders", None),
        ("DELETE", "/groups/billing", None),
    ):
        reader.call(method, path, body, status=403)
    assert reader.state(half) == "pending"


def test_an_action_bears_its_accounts_name(broker, escrow):
    half = Producer(broker).prepare()
    assert "ESCROW_ACCESS_KEY" in escrow.error("txn", "commit", half.id, code=5)
    escrow("txn", "commit", half.id, code=5, **signed_in(READER))
    escrow("txn", "commit", half.id, **signed_in(ADMIN))
    assert any(ADMIN[0] in line and half.id in line for line in broker.log().splitlines())
    broker.kill()
    broker.start()
    events = Api(broker, READER).story(half)["events"]
    assert [event["who"] for event in events if event["kind"] == "commit"] == [ADMIN[0]]


def test_a_changed_secret_holds_without_a_restart(broker, accounts_file):
    accounts_file.write_text(ACCOUNTS.replace(ADMIN[1], "a-new-secret"))
    eventually(lambda: Api(broker, ADMIN).raw("GET", "/api/v1/status")[0].status == 401)
    assert Api(broker, (ADMIN[0], "a-new-secret")).get("/status")["mayAct"]


def test_https_is_verified(start_broker, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    broker = start_broker(tlsMode="enforcing", tlsCertFile=certificate, tlsKeyFile=key)
    escrow = CommandLine(f"https://127.0.0.1:{broker.http_port}")

    assert escrow.json("status", "--ca-file", certificate)["brokerPort"] == broker.port
    assert "--ca-file" in escrow.error("status", code=4)
    other_name = f"https://localhost:{broker.http_port}"
    assert "another host" in escrow.error("status", "--server", other_name, "--ca-file", certificate, code=4)
    assert "https://" in escrow.error("status", "--server", broker.url, code=4)
    escrow("status", "--ca-file", tmp_path / "missing.pem", code=2)
