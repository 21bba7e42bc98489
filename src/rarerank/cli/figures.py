"""An assessment on the terminal."""

from rarerank.cli.terminal import show, show_table
from rarerank.metrics import Assessment
from rarerank.metrics.tables import TextTable


def show_assessment(assessment: Assessment) -> None:
    show(assessment.verdict, "bold")
    for table in assessment.tables:
        show_text_table(table)


def show_text_table(table: TextTable) -> None:
    show_table(table.title, table.headings, table.rows, table.left)
    if table.note:
        show(table.note, "dim")
