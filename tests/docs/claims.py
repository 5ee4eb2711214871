"""How a test gets text from a page. What it takes counts as covered in test_coverage.py."""

import os

import pytest

from pages import BLOCKS, PAGES

blocks = set()
commands = set()

long = pytest.mark.skipif(os.environ.get("ESCROW_LONG") != "1", reason="NOT RUN without ESCROW_LONG=1")
builds = pytest.mark.skipif(bool(os.environ.get("ESCROW_BIN")), reason="NOT RUN with ESCROW_BIN: it needs the build")


def runs(page, **words):
    """Each keyword becomes an argument of the test: the one block of the page that holds those words."""
    found = [PAGES[page].block(text) for text in words.values()]
    blocks.update(found)
    return pytest.mark.parametrize(list(words), [found], ids=[str(found[0])])


def runs_command(start):
    """Gives the test `command`: the one command of the pages that is these words, or else starts with them."""
    known = {command for block in BLOCKS for command in block.commands()}
    found = {start} & known or {command for command in known if command.startswith(start)}
    assert len(found) == 1, f"{len(found)} commands of the pages start with {start!r}, and a test expects one"
    commands.update(found)
    return pytest.mark.parametrize("command", list(found), ids=[start])
