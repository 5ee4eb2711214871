"""Settings, accounts and Prometheus's configuration, and the Java that goes with them."""

import shutil

import yaml

from broker import ROOT, eventually
from claims import runs

PROGRAM = """
import org.apache.rocketmq.acl.common.*;
import org.apache.rocketmq.client.producer.*;
import org.apache.rocketmq.common.message.*;

class Snippet implements TransactionListener {
  public LocalTransactionState executeLocalTransaction(Message half, Object unused) {
    return LocalTransactionState.COMMIT_MESSAGE;
  }

  public LocalTransactionState checkLocalTransaction(MessageExt half) {
    return LocalTransactionState.COMMIT_MESSAGE;
  }

  public static void main(String[] arguments) throws Exception {
    String orderId = "order-1234";
    var message = new Message("orders", "", orderId, "paid".getBytes());
    %s
    producer.setNamesrvAddr("127.0.0.1:9876");
    producer.setMqClientApiTimeout(30_000);
    producer.setSendMsgTimeout(30_000);
    producer.setTransactionListener(new Snippet());
    producer.start();
    producer.sendMessageInTransaction(message, null);
    System.out.println("Sent");  // It stays, since the verdict may still be on its way.
  }
}
"""


def commit_with_java(shell, lines, options=""):
    """The stock client commits `message` through `producer`, which these lines make. Returns the transaction."""
    listing = f"escrow {options} txn list"
    shell.write("Snippet.java", PROGRAM % lines)
    classpath = (ROOT / "build/docs/classpath").read_text().strip()
    quick = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Duser.home=."
    shell.start(f"java {quick} -cp '{classpath}' Snippet.java").await_output("Sent\n")
    [transaction] = eventually(lambda: [txn for txn in shell.json(listing) if txn["state"] != "pending"])
    return transaction


@runs("docs/security.md", settings="aclEnable", accounts="accounts:", java="AclClientRPCHook")
def test_accounts_and_tls(shell, settings, accounts, java):
    shell.write("broker.conf", settings.text)
    shell.write("plain_acl.yml", accounts.text)
    shell.serve("escrow serve -c broker.conf")
    [admin] = (account for account in yaml.safe_load(accounts.text)["accounts"] if account.get("admin"))
    shell.environment |= {"ESCROW_SERVER": "https://localhost:9880"}
    shell("escrow --ca-file data/tls/certificate.pem status", code=5)
    shell.environment |= {"ESCROW_ACCESS_KEY": admin["accessKey"], "ESCROW_SECRET_KEY": admin["secretKey"]}
    assert commit_with_java(shell, java.text, "--ca-file data/tls/certificate.pem")["state"] == "committed"


@runs("docs/transactions.md", java="ESCROW_DELAY_MS")
def test_delay_and_order(shell, java):
    shell.serve("escrow serve")
    transaction = commit_with_java(shell, java.text + 'var producer = new TransactionMQProducer("checkout");')
    assert transaction["state"] == "held"  # It takes both the key and the delay to be so.


@runs("docs/settings.md", serve="escrow serve", settings="allowAnonymous")
def test_a_settings_file(shell, packaged_folder, serve, settings):
    shell.write("broker.conf", settings.text)
    output = shell.serve(serve.text).interrupt()
    assert "0.0.0.0:10921" in output
    assert "/var/lib/escrow" in output
    assert "ignor" not in output.lower()


@runs("docs/etcd.md", settings="etcdEndpoints")
def test_the_endpoints_of_etcd(shell, settings):
    shell.write("broker.conf", settings.text)
    assert settings.text.strip().replace("=", " = ") in shell("escrow config -c broker.conf --set nodeName=a")


@runs("docs/operating.md", configuration="scrape_configs")
def test_prometheus(shell, broker, configuration):
    shutil.copy(ROOT / "monitoring/alerts.yml", shell.folder)
    with_account = configuration.text.replace("# basic_auth", "basic_auth")
    assert with_account != configuration.text
    for text in (configuration.text, with_account):
        shell.write("prometheus.yml", text)
        assert "rules found" in shell(f"{ROOT}/build/prometheus/usr/bin/promtool check config prometheus.yml")
    [target] = yaml.safe_load(configuration.text)["scrape_configs"][0]["static_configs"][0]["targets"]
    assert "escrow_transactions_pending" in shell(f"curl --fail {target}/metrics")
