import pytest


def slow(*values):
    """A case of a parametrized test that is left to `make test-full`."""
    return pytest.param(*values, marks=pytest.mark.slow)
