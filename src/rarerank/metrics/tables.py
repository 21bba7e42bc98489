"""Tables of worded figures. The terminal, `print`, notebooks and the report all draw these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from rarerank.metrics.intervals import Figure
from rarerank.metrics.words import HEADINGS, bounds, worded


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[int] = (0,)  # the columns that are not single numbers
    note: str = ""

    def as_text(self) -> str:
        lines = [self.headings, *self.rows] if any(self.headings) else self.rows
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = (
            [cell.ljust(widths[at]) if at in self.left else cell.rjust(widths[at]) for at, cell in enumerate(line)]
            for line in lines
        )
        return "\n".join([self.title, *(f"  {'  '.join(line)}".rstrip() for line in padded), self.note]).rstrip()

    def as_html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            sides = ("left" if at in self.left else "right" for at in range(len(cells)))
            each = (
                f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(each)}</tr>"

        head = f"<thead>{line('th', self.headings)}</thead>" if any(self.headings) else ""
        body = "".join(line("td", row) for row in self.rows)
        note = f"<p><small>{escape(self.note)}</small></p>" if self.note else ""
        return f"<p><b>{escape(self.title)}</b></p><table>{head}<tbody>{body}</tbody></table>{note}"


def figure_table(
    title: str, figures: Mapping[str, Figure | None], meanings: Mapping[str, str] | None = None, note: str = ""
) -> TextTable:
    """A row for each figure that is defined."""
    rows = [
        (HEADINGS[name], worded(name, one.value), bounds(name, one), *([meanings.get(name, "")] if meanings else []))
        for name, one in figures.items()
        if one is not None
    ]
    return TextTable(title, ("", "", "95% interval", "")[: 4 if meanings else 3], rows, (0, 2, 3), note)
