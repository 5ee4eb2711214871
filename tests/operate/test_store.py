import base64
import itertools
import json
import os
import shutil
import struct
from contextlib import closing, suppress
from pathlib import Path

import pytest

from broker import ROOT, Broker, eventually, free_ports
from command_line import CommandLine
from remoting import COMMIT, Consumer, Producer


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def records(escrow, folder, *options):
    return [json.loads(line) for line in escrow("store", "dump", folder, "--json", *options).splitlines()]


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)


@pytest.fixture
def segments(broker, producer, consumer):
    """Of a broker that was killed after a transaction, a dead letter and some large messages."""
    producer.end(producer.prepare(key="k\x1b[2J"), COMMIT)
    consumer.reject_all()
    for _ in range(12):
        producer.send(body=b"x" * 300_000)
    broker.kill()
    return sorted(broker.data.glob("log/*.log"))


def test_a_sound_folder_is_read_and_left_alone(broker, escrow, segments):
    before = snapshot(broker.data)
    dumped = records(escrow, broker.data, "--bodies")
    summary = escrow.json("store", "verify", broker.data)
    assert (summary["records"], summary["tornTail"]) == (len(dumped), None)
    [half] = (record for record in dumped if record["type"] == "prepared")
    assert (half["topic"], base64.b64decode(half["bodyBase64"])) == ("orders", b"paid")
    assert [record["cause"] for record in dumped if record.get("bodyAt") == half["position"]] == [
        "committed",
        "rejected",
    ]
    assert records(escrow, broker.data, "--from", half["position"])[0]["position"] == half["position"]
    assert escrow("store", "dump", broker.data).replace("\n", "").isprintable()
    assert snapshot(broker.data) == before


def test_a_torn_tail_is_no_damage(broker, escrow, segments):
    end = escrow.json("store", "verify", broker.data)["bytes"]
    segment = [segment for segment in segments if int(segment.stem) <= end][-1]
    position = end - int(segment.stem)
    overwrite(segment, position, b"half a record")
    before = snapshot(broker.data)
    assert escrow.json("store", "verify", broker.data)["tornTail"] == {
        "file": str(segment),
        "position": position,
        "bytes": 13,
    }
    assert "torn tail" in escrow("store", "verify", broker.data)
    assert snapshot(broker.data) == before


def test_damage_is_named_by_file_and_position(broker, escrow, segments):
    base = int(segments[1].stem)
    victim = next(record for record in records(escrow, broker.data) if record["position"] > base)
    overwrite(segments[1], victim["position"] - base + 100, b"?")
    for command in ("verify", "dump"):
        error = escrow.error("store", command, broker.data, code=1)
        assert f"{segments[1]} at byte {victim['position'] - base}:" in error


@pytest.mark.parametrize("missing", [0, 1])
def test_a_missing_segment_is_damage(broker, escrow, segments, missing):
    segments[missing].unlink()
    assert "missing" in escrow.error("store", "verify", broker.data, code=1)


def test_a_lost_end_is_damage_if_a_checkpoint_covers_it(broker, escrow, producer):
    producer.send()
    producer.close()
    broker.stop()
    position = records(escrow, broker.data)[-1]["position"]
    overwrite(min(broker.data.glob("log/*.log")), position, bytes(8192))
    assert f"at byte {position}:" in escrow.error("store", "verify", broker.data, code=1)


def test_a_running_brokers_folder_is_refused(broker, escrow):
    assert "stop it first" in escrow.error("store", "verify", broker.data, code=1)


def test_a_folder_without_a_log_is_not_made_one(escrow, tmp_path):
    assert "holds no log" in escrow.error("store", "verify", tmp_path / "mistyped", code=3)
    assert list(tmp_path.iterdir()) == []


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


def start_fails(escrow, folder):
    ports = free_ports(4)
    settings = {"namesrvPort": ports + 1, "listenPort": ports + 2, "httpPort": 0, "grpcPort": 0}
    words = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return escrow.error("serve", "--data-dir", folder, *words, code=1)


def flip(path):
    overwrite(path, 100, bytes([path.read_bytes()[100] ^ 1]))


def shorten(path):
    os.truncate(path, 100)


HARMS = [flip, shorten, Path.unlink]


def test_derived_files_are_rebuilt_unaided(broker, producer, consumer):
    producer.end(producer.prepare(), COMMIT)
    consumer.close()
    producer.close()
    for number, (name, harm) in enumerate(itertools.product(["checkpoint", "pages"], HARMS)):
        broker.stop()
        harm(broker.data / "index" / name)
        broker.start()

        def delivered(group=f"group-{number}"):
            with suppress(OSError, struct.error), closing(Consumer(broker, group)) as reader:  # A rebuild hangs up.
                return reader.bodies()

        assert eventually(delivered) == [b"paid"]
    # A missing checkpoint is not logged, and no pull may have read the flipped page.
    assert broker.log().count("rebuilding the indexes") >= 4


@pytest.mark.parametrize("harm", HARMS)
def test_a_repair_salvages_the_rest_and_lists_the_loss(broker, escrow, producer, consumer, harm):
    sent = [(b"%d" % number).ljust(300_000) for number in range(10)]
    for body in sent:
        producer.send(body=body)
    broker.kill()
    shutil.rmtree(broker.data / "index")
    victim = sorted(broker.data.glob("log/*.log"))[1]
    harm(victim)
    assert "escrow store repair" in start_fails(escrow, broker.data)

    before = contents(broker.data)
    planned = escrow.json("store", "repair", broker.data, "--dry-run")
    assert "--yes" in escrow.error("store", "repair", broker.data, code=2)
    assert "nothing was changed" in escrow.at_terminal("store", "repair", broker.data, typed="n\n", code=1)
    assert contents(broker.data) == before

    done = escrow.json("store", "repair", broker.data, "--yes")
    assert done["findings"] == planned["findings"]
    assert [json.loads(line) for line in Path(done["report"]).read_text().splitlines()] == done["findings"]
    assert [path.read_bytes() for path in broker.data.glob(f"log/{victim.name}.*")] == (
        [before[victim]] if victim in before else []
    )
    assert "nothing to repair" in escrow("store", "repair", broker.data)
    assert "sound" in escrow("store", "verify", broker.data)
    [lost] = (finding for finding in done["findings"] if finding["what"] == "messages")
    assert (lost["fate"], lost["of"], lost["first"], lost["last"]) == ("lost", "orders", 3, 3 if harm is flip else 5)
    broker.start()
    assert Consumer(broker).bodies() == sent[:3] + sent[lost["last"] + 1 :]


def test_a_transaction_whose_verdict_is_lost_waits_for_the_operator(broker, escrow, api, producer):
    half = producer.prepare()
    producer.end(half, COMMIT)
    broker.kill()
    shutil.rmtree(broker.data / "index")
    [commit] = (record for record in records(escrow, broker.data) if record["type"] == "published")
    overwrite(min(broker.data.glob("log/*.log")), commit["position"] + 9, b"????")
    assert half.id in escrow("store", "repair", broker.data, "--yes")
    broker.start()
    assert api.state(half) == "parked"
    assert Producer(broker).end(half, COMMIT) != 0
    escrow("txn", "commit", half.id, "--yes")
    assert Consumer(broker).bodies() == [b"paid"]


def test_a_repair_needs_a_stopped_broker_and_a_log(broker, escrow, tmp_path):
    assert "in use" in escrow.error("store", "repair", broker.data, "--yes", code=1)
    assert "holds no log" in escrow.error("store", "repair", tmp_path / "mistyped", "--yes", code=3)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_repair_by_another_user_than_the_owner_is_refused(broker, escrow, segments):
    flip(segments[1])
    shutil.chown(broker.data / "log", "nobody")
    before = snapshot(broker.data)
    error = escrow.error("store", "repair", broker.data, "--yes", code=5)
    assert f"sudo -u nobody escrow store repair {broker.data}" in error
    assert escrow.json("store", "repair", broker.data, "--dry-run")["findings"]
    assert snapshot(broker.data) == before


def test_a_backup_under_load_has_all_that_was_acknowledged(start_broker, tmp_path):
    broker = start_broker(fileReservedTime="0.00003")
    escrow, producer = CommandLine(broker.url), Producer(broker)
    producer.send(body=b"0")
    Consumer(broker)
    sent = [b"0"]

    def work():
        body = b"%d" % len(sent)
        producer.end(producer.prepare(body=body), COMMIT)
        sent.append(body)
        producer.send("RMQ_SYS_TRACE_TOPIC", bytes(30_000))

    first = min(broker.data.glob("log/*.log"))
    eventually(lambda: work() or not first.exists())
    acknowledged = len(sent)
    backup = escrow.start("store", "backup", broker.data, tmp_path / "data")
    eventually(lambda: work() or backup.poll() is not None)
    assert backup.returncode == 0, backup.communicate()
    backup.communicate()
    assert "not empty" in escrow.error("store", "backup", broker.data, tmp_path / "data", code=1)
    assert "sound" in escrow("store", "verify", tmp_path / "data")

    restored = Broker(tmp_path)
    try:
        bodies = Consumer(restored).bodies()
    finally:
        restored.kill()
    assert bodies == sent[: max(len(bodies), acknowledged)]


def test_further_shards_are_backed_up_and_never_passed_over_in_silence(broker, escrow, tmp_path):
    shard = shutil.copytree(ROOT / "tests/fixtures/format-1", broker.data / "shard-1")
    for command in ("verify", "repair"):
        assert "stop it first" in escrow.error("store", command, f"{shard}/", code=1)
    done = escrow.json("store", "backup", broker.data, tmp_path / "both")
    assert done["folders"] == [str(tmp_path / "both"), str(tmp_path / "both/shard-1")]
    broker.kill()
    assert records(escrow, tmp_path / "both/shard-1") == records(escrow, shard)
    assert f"{shard} holds another shard's log" in escrow.run("store", "verify", broker.data)[1]
    shutil.rmtree(broker.data / "log")
    assert escrow.json("store", "backup", broker.data, tmp_path / "one")["folders"] == [str(tmp_path / "one/shard-1")]


def crc32c(data, crc):
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


def test_a_folder_from_a_newer_version_is_refused_untouched(escrow, tmp_path):
    """The header is made from the words of docs/format.md alone."""
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "data")
    assert "sound" in escrow("store", "verify", folder)
    newest = max(folder.glob("log/*.log"))
    [salt] = struct.unpack_from("<Q", newest.read_bytes(), 20)
    rest = struct.pack("<I8sIQ", 28 | 1 << 24, b"ESCROWLG", 1000, salt)
    seed = (salt ^ int(newest.stem)) * 0x9E3779B97F4A7C15 % 2**64 >> 32
    overwrite(newest, 0, struct.pack("<I", crc32c(rest, seed)) + rest)
    before = contents(folder)
    assert "needs a newer Escrow" in start_fails(escrow, folder)
    assert "needs a newer Escrow" in escrow.error("store", "repair", folder, "--yes", code=1)
    assert contents(folder) == before
