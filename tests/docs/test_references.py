"""What the pages name exists: links, paths, commands, options, settings and other names."""

import functools
import itertools
import re
import subprocess

import pytest

from broker import BINARY, ROOT
from pages import FILES, PAGES, Page

# Names that belong to other programs, and so need not occur in this project's sources.
FOREIGN = {
    *("CID_RMQ_SYS_TRANS", "storePath"),  # RocketMQ's broker.
    *("RemotingConnectException", "RemotingTimeoutException", "authServer", "trustCertPath"),  # Its Java client.
    "DEADLINE_EXCEEDED",  # gRPC.
    "ReadWritePaths",  # systemd.
}
STYLES = {"PascalCase", "kPascalCase", "snake_case"}


@functools.cache
def escrow(*words):
    return subprocess.check_output([BINARY, *words], text=True)


def subcommands(*path):
    return re.findall(r"(?m)^  (\w+)", escrow(*path, "--help").partition("Subcommands:")[2])


def options(*path):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", escrow(*path, "--help")))


@functools.cache
def defaults():
    return dict(re.findall(r"(?m)^(\S+) = (.*?)  \[", escrow("config")))


@functools.cache
def known_names():
    names = [name for name in FILES if not name.endswith(".md") and not name.startswith("tests/docs/")]
    text = "\n".join([*names, *((ROOT / name).read_text(errors="replace") for name in names)])
    etcd = subprocess.run([ROOT / "build/etcd-server/usr/bin/etcd", "--help"], capture_output=True, text=True)
    metrics = re.findall(r'"(?:escrow|cluster)_(\w+)"', text)  # The tables of metrics leave these prefixes out.
    flags = re.findall(r"--[\w-]+", text + etcd.stdout + etcd.stderr)
    return {*re.findall(r"\w+", text), *metrics, *flags, *FOREIGN, *STYLES}


def broken_links(page):
    for link in page.links:
        path, _, anchor = link.partition("#")
        if "://" in link:
            continue
        target = ((ROOT / page.name).parent / path).resolve() if path else ROOT / page.name
        if not target.exists() or not target.is_relative_to(ROOT):
            yield link
        elif anchor:
            name = str((target / "README.md" if target.is_dir() else target).relative_to(ROOT))
            if name not in PAGES or anchor not in PAGES[name].anchors:
                yield link


def missing_paths(page):
    folders = "|".join({re.escape(name.partition("/")[0]) for name in FILES if "/" in name})
    for code in page.code():
        for path in re.findall(rf"(?:^|[ =])((?:{folders})/[\w./*<>-]*)", code):
            pattern = re.sub(r"<\w+>", "*", path)
            if not any(ROOT.glob(pattern)) and not any((ROOT / page.name).parent.glob(pattern)):
                yield path


def calls_of_escrow(page):
    """The words after each `escrow`. Tables leave it out before a command such as `store backup`."""
    for code in page.code():
        for call in re.findall(r"(?:^|^build/release/|[(;&|] ?|-L1 )escrow ([^|;&<>)]*)", code):
            yield call.split()
        if len(words := code.split()) > 1 and words[0] in subcommands() and subcommands(words[0]):
            yield words


def wrong_commands(page):
    for words in calls_of_escrow(page):
        path = []
        for before, word in itertools.pairwise(["", *words]):
            word = word.strip("[]")
            if re.match(r"--?[a-z]", word):
                if word.partition("=")[0] not in options(*path):
                    yield f"{word} in escrow {' '.join(words)}"
            elif before == "--set":
                if word.partition("=")[0] not in [*defaults(), "key", "KEY"]:
                    yield f"{word} in escrow {' '.join(words)}"
            elif word in subcommands(*path):
                path.append(word)
            elif subcommands(*path) and word.islower() and not before.startswith("-"):
                yield f"{word} in escrow {' '.join(words)}"


def unknown_names(page):
    """Settings, variables, classes and options: any word that prose would not write."""
    for span in page.spans:
        for name in re.findall(r"--[a-z][\w-]*|\b[a-zA-Z]\w*(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z])\w*", span):
            if name.rstrip("_") not in known_names():
                yield name


def wrong_defaults(page):
    """As in "`transactionTimeOut` (6 s)"."""
    milliseconds = {"s": 1000, "min": 60_000, "h": 3_600_000, "days": 86_400_000}
    units = {"fileReservedTime": "h", "timerMaxDelaySec": "s"}
    for key, number, unit in re.findall(r"`(\w+)`\s\(([\d,]+)\s?(\w*)\)", page.prose):
        value = int(number.replace(",", ""))
        if unit in milliseconds:
            value, unit = value * milliseconds[unit] // milliseconds.get(units.get(key), 1), ""
        if defaults().get(key, f"{value}{unit}") != f"{value}{unit}":
            yield key


CHECKS = [broken_links, missing_paths, wrong_commands, unknown_names, wrong_defaults]


@pytest.mark.parametrize("check", CHECKS)
def test_the_pages(check):
    found = [f"{page.name}: {fault}" for page in PAGES.values() for fault in check(page)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (broken_links, "[a](absent.md)"),
        (broken_links, "[a](storage.md#absent)"),
        (missing_paths, "`ESCROW_LONG=1 tests/drills/absent`"),
        (wrong_commands, "`escrow txn absent`"),
        (wrong_commands, "`store absent`"),
        (wrong_commands, "`escrow txn list --queues 1`"),
        (wrong_commands, "```sh\nescrow serve --set absent=1\n```"),
        (unknown_names, "`absentSetting=1`"),
        (unknown_names, "`--absent-option`"),
        (wrong_defaults, "`transactionTimeOut` (7 s)"),
    ],
)
def test_a_mistake_is_found(check, text):
    assert len(list(check(Page("docs/new.md", text)))) == 1


def test_the_table_of_commands_is_that_of_the_binary():
    listed = set()
    for cell in re.findall(r"(?m)^\| (`.*?) \|", PAGES["docs/command-line.md"].prose.partition("\n## ")[0]):
        first, *others = re.findall(r"`(.*?)`", cell)
        command, _, subcommand = first.partition(" ")
        listed |= {(command, name) for name in [subcommand, *others]} if subcommand else {(first,), *zip(others)}
    commands = {(first, *rest) for first in subcommands() for rest in list(zip(subcommands(first))) or [()]}
    assert {words[:1] if words[0] == "completion" else words for words in listed} == commands


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in PAGES["README.md"].links}
    assert {name for name in PAGES if name.startswith("docs/")} - linked == set()


def test_the_architecture_names_every_folder():
    folders = {"/".join(name.split("/")[:2]) for name in FILES if name.startswith("src/") and name.count("/") > 1}
    assert folders - set(PAGES["docs/architecture.md"].spans) == set()
