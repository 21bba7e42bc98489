"""One self-contained HTML page for a model or for comparisons."""

from rarerank.report.pages import model_html, write_comparison_report, write_model_report

__all__ = ["model_html", "write_comparison_report", "write_model_report"]
