"""pandas tables, their figures, and the HTML report."""

from foretrace.analysis.report import write_report

__all__ = ["write_report"]
