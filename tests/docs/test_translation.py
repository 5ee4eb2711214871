"""The Chinese README has the commands, links and numbers of the English one, section by section."""

import re

import pytest

from broker import ROOT
from pages import Page

ENGLISH, CHINESE = "README.md", "README.zh-CN.md"
NUMBER = r"\d+(?:[.,]\d+)*%?"


def facts(name):
    for section in (ROOT / name).read_text().split("\n## "):
        page = Page(name, section)
        yield {
            "code": sorted(page.code()),
            "links": sorted(link for link in page.links if link not in (ENGLISH, CHINESE)),
            "numbers": sorted(re.findall(NUMBER, section)),
            "rows": [re.findall(NUMBER, row) for row in re.findall(r"(?m)^\|.*", section)],
        }


def test_both_say_the_same():
    for english, chinese in zip(facts(ENGLISH), facts(CHINESE), strict=True):
        assert chinese == english


@pytest.mark.parametrize(("name", "other"), [(ENGLISH, CHINESE), (CHINESE, ENGLISH)])
def test_each_links_to_the_other(name, other):
    assert other in Page(name, (ROOT / name).read_text()).links
