"""The report's section on what to change."""

from foretrace.analysis.sections.answer import Section
from foretrace.analysis.source_text import quote
from foretrace.analysis.waiting import with_lines
from foretrace.replay import Result

_FINDINGS_SHOWN = 3


def findings(result: Result) -> Section | None:
    """Returns the top findings and the contributors, or None if the result is not explained."""
    if "findings" not in result.tables:
        return None
    written_s = result.trace.get("written_s", 0)
    top = with_lines(result.table("findings").head(_FINDINGS_SHOWN), result)
    rows = []
    for row in top.to_dict("records"):
        work, is_loop = row.get("work", ""), row.get("work") == row["function"]
        source = quote(row["site"], written_s, after=3 if is_loop else 1)
        rows.append({"row": row, "work": "" if is_loop else work, "source": source})
    has_parts = "contributors" in result.tables
    return {
        "rows": rows,
        "contributors": result.table("contributors").to_dict("records") if has_parts else [],
    }
