import base64
import json

import pytest

from remoting import COMMIT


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
