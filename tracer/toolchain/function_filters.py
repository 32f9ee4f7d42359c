"""Hands the choice of functions to the pass. The environment reaches it in a linker too."""

from collections.abc import Mapping, Sequence

from foretrace.base.errors import ForetraceError

_VARIABLES = {
    "--foretrace-include": "FORETRACE_INCLUDE",
    "--foretrace-exclude": "FORETRACE_EXCLUDE",
}


def filters_in(environment: Mapping[str, str]) -> list[str]:
    return [environment.get(name, "") for name in _VARIABLES.values()]


def take_filters(
    arguments: Sequence[str], environment: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The arguments without our options, and the environment with their patterns."""
    others, variables = [], dict(environment)
    for word in arguments:
        option, _, pattern = word.partition("=")
        if not option.startswith("--foretrace-"):
            others.append(word)
        elif pattern and (name := _VARIABLES.get(option)):
            variables[name] = ";".join(filter(None, (variables.get(name), pattern)))
        else:
            raise ForetraceError(
                f"{word}: give {' or '.join(f'{each}=GLOB' for each in _VARIABLES)}"
            )
    return others, variables
