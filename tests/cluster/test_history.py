"""The fault drill's judge must be able to fail."""

import pytest

from history import History

# Order 2 is rolled back, the send of order 3 fails, and order 4 is received twice, as delivery allows.
SOUND = [
    *("committed 0", "answered 0 SEND_OK", "committed 1", "rolledBack 2", "attempt 3 reset", "failed 3 timed out"),
    *("committed 4", "checked 4 COMMIT_MESSAGE", "straggler 4", "stopped"),
    *("received 0 0 0", "received 1 1 0", "received 4 0 1", "received 4 0 1"),
    *("stored 0 0 0", "stored 4 0 1", "end 0 2", "stored 1 1 0", "end 1 1"),
]


def test_a_sound_history_passes():
    assert History(SOUND).violations() == []


@pytest.mark.parametrize(
    ("removed", "added", "expected"),
    [
        ([], ["committed 5"], ["order 5 was committed, and is lost"]),
        (["received 1 1 0"], [], ["order 1 never reached the group"]),
        ([], ["stored 2 1 1", "end 1 2"], ["order 2 was delivered without a commit"]),
        ([], ["stored 3 1 1", "end 1 2"], ["order 3 was delivered without a commit"]),
        ([], ["stored 0 1 1", "end 1 2"], ["order 0 is queued twice, at [(0, 0), (1, 1)]"]),
        ([], ["stored 1 1 0"], ["(1, 0) holds 2 messages"]),
        ([], ["end 1 2"], ["(1, 1) holds 0 messages"]),
        ([], ["garbled 1"], ["order 1 came with another body"]),
        ([], ["answered 5 FLUSH_SLAVE_TIMEOUT"], ["the half of order 5 was answered with FLUSH_SLAVE_TIMEOUT"]),
        # A failover takes back what a consumer has seen. The order is gone, or another has its offset.
        (
            ["stored 1 1 0", "end 1 1"],
            ["end 1 0"],
            ["order 1 was committed, and is lost", "(1, 0) was seen, and is past its queue's end"],
        ),
        (
            [],
            ["received 0 1 0"],
            ["order 0 is queued twice, at [(0, 0), (1, 0)]", "(1, 0) has held the orders [0, 1]"],
        ),
        ([], ["received 2 1 0"], ["order 2 was delivered without a commit", "(1, 0) has held the orders [1, 2]"]),
        (["end 0 2", "end 1 1"], [], ["the history shows no commit, or was not read to its end"]),
        (SOUND, ["end 0 0"], ["the history shows no commit, or was not read to its end"]),
    ],
)
def test_a_doctored_history_fails(removed, added, expected):
    assert History([line for line in SOUND if line not in removed] + added).violations() == expected


def test_a_line_that_it_does_not_know_is_not_passed_over():
    with pytest.raises(ValueError, match="received 1"):
        History(["received 1"])
