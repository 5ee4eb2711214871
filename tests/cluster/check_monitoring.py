"""Holds the files in monitoring/ to a real broker's metrics. Its argument is the path of promtool."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from broker import PATIENCE, ROOT
from cluster import Cluster
from remoting import Consumer, Producer


def scrape(folder):
    """The leader of a cluster has every metric."""
    with Cluster(folder, "ab", replicas=2) as cluster:
        leader = cluster.leader()
        # Metrics by group appear with the first group.
        Producer(leader).send()
        Consumer(leader).reject_all()
        connection = http.client.HTTPConnection("127.0.0.1", leader.http_port, timeout=PATIENCE)
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


def queries_as_rules(dashboard):
    """Promtool parses queries only as rules."""
    queries = [target["expr"] for panel in json.loads(dashboard)["panels"] for target in panel["targets"]]
    rules = [{"record": "panel", "expr": query.replace("$__rate_interval", "1m")} for query in queries]
    return json.dumps({"groups": [{"name": "dashboard", "rules": rules}]})


def main(promtool, folder):
    alerts, tests, dashboard = (
        (ROOT / "monitoring" / name).read_text() for name in ("alerts.yml", "alerts_test.yml", "grafana.json")
    )
    metrics = scrape(folder)
    subprocess.run([promtool, "check", "metrics"], input=metrics, text=True, check=True)
    (folder / "dashboard.yml").write_text(queries_as_rules(dashboard))
    subprocess.run([promtool, "check", "rules", "--lint=none", folder / "dashboard.yml"], check=True)

    served = set(re.findall(r"^escrow_\w+", metrics, re.MULTILINE))
    named = set(re.findall(r"\bescrow_\w+", alerts + dashboard))
    assert named, "no metric is named"
    assert named <= served, f"not served: {named - served}"
    assert set(re.findall(r"alert: (\w+)", alerts)) == set(re.findall(r"alertname: (\w+)", tests)), "an untested alert"
    print(f"All {len(named)} metrics that the alerts and the dashboard name are served.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
