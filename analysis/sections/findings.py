"""The report's section on what to change."""

from foretrace.analysis.sections.answer import Section
from foretrace.analysis.source_text import quote
from foretrace.analysis.waiting import with_lines
from foretrace.replay import Result

_FINDINGS_SHOWN = 3


def findings(result: Result) -> list[Section] | None:
    """Returns the top findings with their source lines, or None if the result is not explained."""
    if "findings" not in result.tables:
        return None
    written_s = result.trace.get("written_s", 0)
    top = with_lines(result.table("findings").head(_FINDINGS_SHOWN), result)
    return [
        {"row": row, "source": quote(row["site"], written_s, after=1 + 2 * ("loop" in row["kind"]))}
        for row in top.to_dict("records")
    ]
