"""The project's Markdown, taken apart."""

import re
import subprocess
from dataclasses import dataclass

from broker import ROOT

_FENCE = re.compile(r"^( *)(`{3,}|~{3,})(.*)\n((?:.*\n)*?) *\2 *$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def commands(self):
        """Its shell commands, each on one line and without its comment."""
        lines = self.text.replace("\\\n", " ").splitlines()
        if self.language == "console":
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        elif self.language != "sh":
            return []
        return [command for line in lines if (command := " ".join(re.sub(r"(^|\s)#.*", "", line).split()))]

    def filled(self, placeholder, values):
        """Its text, with the next value in each place."""
        values = iter(values)
        return re.sub(rf"\b{placeholder}\b", lambda _: next(values), self.text)

    def shows(self, output):
        """Whether a console block shows this output, but for ids, times, ports and positions. `…` leaves lines out."""

        def steady(text):
            return re.sub(r" +", " ", re.sub(r"\b[0-9A-F]{24,}\b|\d\d(?:[-:.]\d+)+|\d{3,}", "#", text))

        shown = "".join(line for line in self.text.splitlines(keepends=True) if not line.startswith("$ "))
        return bool(re.fullmatch("(?:.*\n)+".join(map(re.escape, steady(shown).split("…\n"))), steady(output)))


class Page:
    def __init__(self, name, text):
        self.name = name
        self.blocks = [
            Block(name, text.count("\n", 0, fence.start()) + 1, fence[3], re.sub(f"(?m)^{fence[1]}", "", fence[4]))
            for fence in _FENCE.finditer(text)
        ]
        self.prose = _FENCE.sub("", text)
        self.spans = [" ".join(span.split()).replace("\\|", "|") for span in re.findall(r"`([^`]+)`", self.prose)]
        self.links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))
        headings = re.findall(r"(?m)^#+ (.*)", self.prose)
        self.anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def code(self):
        """What stands between backticks, and the commands of its blocks."""
        return self.spans + [command for block in self.blocks for command in block.commands()]

    def block(self, words):
        found = [block for block in self.blocks if words in block.text]
        assert len(found) == 1, f"{len(found)} blocks of {self.name} hold {words!r}, and a test expects one"
        return found[0]


def _files():
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted(name for name in names if (ROOT / name).is_file())


FILES = _files()
PAGES = {name: Page(name, (ROOT / name).read_text()) for name in FILES if name.endswith(".md")}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
