"""Results as Markdown."""

from .results import Results
from .rows import CLIENTS, SECTIONS, Standing, standing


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
        f"{entry.show(entry.theirs)} ({entry.version})" if entry.theirs is not None else "",
        f"{entry.lead:.2f}x" if entry.lead is not None and target else "",
        target,
        {True: "yes", False: "**no**", None: ""}[entry.met],
    )
    return f"| {' | '.join(cells)} |"


def markdown(results: Results) -> str:
    lines = []
    for title, rows in SECTIONS.items():
        entries = [standing(row, results) for row in rows]
        if measured := [entry for entry in entries if entry.ours is not None or entry.theirs is not None]:
            sides = "C++ SDK | Official Java client" if title == CLIENTS else "Escrow | RocketMQ"
            lines += [f"| {title} | {sides} | Better by | Target | Met |", "|---|--:|--:|--:|--:|---|"]
            lines += [*map(table_line, measured), ""]
    lines.append(f"Measured on {results.machine} with {', then '.join(f'`{line}`' for line in results.commands)}.")
    if results.problems:
        lines += ["", "Problems:", *(f"- {where}: {what}" for where, what in results.problems.items())]
    return "\n".join(lines) + "\n"
