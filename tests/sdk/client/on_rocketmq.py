"""Runs a command beside a fresh Apache RocketMQ, as the comparison starts it. `bench` must be on PYTHONPATH.

Arguments: version, command. The command finds ROCKETMQ_NAMESRV, ROCKETMQ_BROKER and ROCKETMQ_CLASSPATH set.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from comparison import maven
from comparison.rocketmq import RocketMq
from comparison.rows import ASYNC_FLUSH
from comparison.session import Session
from comparison.settings import QUICK, Settings


def main(version: str, command: list[str]) -> int:
    escrow = Path(os.environ["ESCROW_BIN"])
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(binary=escrow, load_binary=escrow, work_folder=Path(folder), port=23890, effort=QUICK)
        with closing(RocketMq(settings, version, ASYNC_FLUSH)) as broker:
            broker.further_settings = {
                "transactionTimeOut": 1000,
                "transactionCheckInterval": 1000,
                "transactionCheckMax": 1000,
                # On a busy machine it would refuse sends, and the tests' raw requests are not repeated.
                "waitTimeMillsInSendQueue": 60_000,
                "osPageCacheBusyTimeOutMills": 60_000,
            }
            Session(broker).start()
            addresses = {
                "ROCKETMQ_NAMESRV": settings.namesrv,
                "ROCKETMQ_BROKER": f"127.0.0.1:{settings.broker_port}",
                "ROCKETMQ_CLASSPATH": maven.classpath(version),
            }
            return subprocess.run(command, env=os.environ | addresses, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
