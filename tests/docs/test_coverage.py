"""No fenced block goes untested. It is taken by a test of this folder (see claims.py), or named in a table here."""

import importlib
from pathlib import Path

import pytest

import claims
from broker import ROOT
from pages import BLOCKS, PAGES, Page

# What another program runs, and the words in that program which show it. A key is a command, a page, or a page and
# the language of some of its blocks.
ELSEWHERE = {
    "scripts/test": (".ci/run", "scripts/test"),
    "scripts/package": ("tests/drills/package", '/scripts/package"'),
    "scripts/demo --drill": ("tests/drills/shop", 'scripts/demo" --drill'),
    "scripts/demo --drill --database postgresql": ("tests/drills/shop", "--database postgresql"),
    "scripts/demo --drill --no-inbox": ("tests/drills/shop", "--no-inbox"),
    "mvn -q -f examples/ten-messages": ("tests/clients/run", "example) echo ten-messages"),
    "tests/clients/run": ("scripts/test", "tests/clients/run"),
    "tests/clients/run java go": ("tests/clients/run", "set -- java spring go"),
    "ESCROW_BIN=$PWD/build/release/escrow mvn -f tests/clients/java -P client4 test -Dtest=RetryTest": (
        "tests/clients/run",
        'maven -f "$here/java" -P "$variant" test',
    ),
    "docs/sdk.md sh": ("tests/sdk/manual.sh", "blocks sdk.md sh"),
    **{f"docs/sdk.md {tag}": ("tests/drills/sdk", f"blocks sdk.md {tag}") for tag in ("cmake", "cpp", "text")},
    **{f"docs/patterns.md {tag}": ("tests/drills/patterns", f"blocks patterns.md {tag}") for tag in ("cmake", "cpp")},
    "docs/migrating.md": ("tests/drills/migration", "docs/migrating.md"),
    "docs/performance.md text": ("bench/clustering/capacity.py", "relayed = (nodes - 1) / nodes"),
}

# What needs a machine of its own, and how much of it is checked all the same.
NOT_RUN = {
    "docker": "the image's entry point is run, with the page's arguments",
    "ssh": "the rolling restart's loop is run, while the test restarts the nodes in systemd's place",
    "sudo apt install ./build/package/escrow_*.deb": "tests/drills/package unpacks it and runs its binary",
}

for module in Path(__file__).parent.glob("test_*.py"):
    importlib.import_module(module.stem)


def is_covered(block):
    if block in claims.blocks or {block.page, f"{block.page} {block.language}"} & ELSEWHERE.keys():
        return True
    commands = set(block.commands())
    return block.language == "sh" and commands <= claims.commands | ELSEWHERE.keys() | NOT_RUN.keys()


def test_every_block_is_covered():
    uncovered = [str(block) for block in BLOCKS if not is_covered(block)]
    assert not uncovered, f"nothing runs these blocks: write a test with @runs, or add to ELSEWHERE: {uncovered}"


@pytest.mark.parametrize("text", ["```sh\nscripts/test\nescrow status\n```", "- A\n  ```\n  x\n  ```", "~~~go\n~~~"])
def test_a_new_block_is_not_covered(text):
    [block] = Page("docs/new.md", text).blocks
    assert not is_covered(block)


@pytest.mark.parametrize("what", ELSEWHERE)
def test_the_other_program_runs_it(what):
    program, words = ELSEWHERE[what]
    assert words in (ROOT / program).read_text()
    assert any(what in (block.page, f"{block.page} {block.language}", *block.commands()) for block in BLOCKS)


@pytest.mark.parametrize("what", NOT_RUN)
def test_what_cannot_run_is_reported(what):
    assert any(command.startswith(what) for page in PAGES.values() for command in page.code())
    pytest.skip(f"NOT RUN: `{what}`; {NOT_RUN[what]}")
