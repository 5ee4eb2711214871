"""Results as Markdown."""

import sys

from .results import Results
from .rows import SECTIONS, UNRIVALLED, Section, Standing, standing
from .settings import ROOT

_PAGE = ROOT / "docs/performance.md"


def table_line(entry: Standing) -> str:
    row = entry.row
    target = ""
    if row.lead is not None:
        target = f"{row.lead:g}x"
    elif row.limit is not None:
        target = f"at most {entry.show(row.limit)}"
    cells = (
        row.title,
        entry.show(entry.ours),
        entry.show(entry.theirs) + (f" ({entry.version})" if entry.version else ""),
        f"{entry.lead:.2f}x" if entry.lead is not None and (target or row.beside) else "",
        target,
        {True: "yes", False: "**no**", None: ""}[entry.met],
    )
    return f"| {' | '.join(cells)} |"


def _table(section: Section, results: Results) -> list[str]:
    entries = [standing(row, results) for row in section.rows]
    lines = [table_line(entry) for entry in entries if entry.ours is not None]
    if not lines:
        return []
    lines = [f"| {section.title} | {' | '.join(section.columns)} | Target | Met |", "|---|--:|--:|--:|--:|---|", *lines]
    if all(row.lead is None and row.limit is None for row in section.rows):
        lines = [line.rsplit("|", 3)[0] + "|" for line in lines]
    return [*lines, ""]


def markdown(results: Results) -> str:
    lines = [line for section in SECTIONS for line in _table(section, results)]
    return "\n".join([*lines, *provenance(results)]) + "\n"


def provenance(results: Results) -> list[str]:
    lines = [f"Measured on {results.machine} with {', then '.join(f'`{line}`' for line in results.commands)}."]
    if results.problems:
        lines += ["", "Problems:", *(f"- {where}: {what}" for where, what in results.problems.items())]
    return lines


def ranking(results: Results) -> str:
    """Where to look first: the rows beside RocketMQ, and then those without a counterpart, each worst first."""
    rivalled = [(it, row) for it in SECTIONS for row in it.rows if row.lead is not None and row.beside is None]
    lines = []
    for rows in (rivalled, [(UNRIVALLED, row) for row in UNRIVALLED.rows]):
        leads = [(standing(row, results).lead, f"{section.title}: {row.title}") for section, row in rows]
        lines += ["", *(f"{lead:7.2f}x  {title}" for lead, title in sorted(it for it in leads if it[0] is not None))]
    return "\n".join(lines) + "\n"


def write_into_docs(name: str, block: str) -> None:
    """Replaces what stands between `<!-- NAME -->` and `<!-- end -->` on the page of figures."""
    before, mark, rest = _PAGE.read_text().partition(f"<!-- {name} -->\n")
    if not mark:
        sys.exit(f"{_PAGE} has no place marked for {name}")
    _PAGE.write_text(f"{before}{mark}\n{block}\n{rest[rest.index('<!-- end -->') :]}")
