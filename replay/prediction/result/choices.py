"""What a result says of wildcards, Waitany and task farms."""

from collections.abc import Iterator, Mapping

from foretrace.base.readable import counted


def choice_assumptions(counts: Mapping[str, int]) -> Iterator[str]:
    if dealt := counts["dealt_tasks"]:
        yield f"A task farm deals {counted(dealt, 'task')} to whichever worker asks first."
    if kept := counts["kept_tasks"]:
        yield (
            f"The work after {counted(kept, 'answer')} stays with the rank that was recorded doing "
            "it, because those ranks also deal with others, or stop one by one."
        )
    if by_arrival := counts["by_arrival"]:
        yield f"{by_arrival} wildcards or Waitanys take the message that arrives first."
    if fixed := counts["fixed"]:
        yield (
            f"{fixed} wildcards or Waitanys keep their recorded message, because what follows may "
            "depend on its sender."
        )
