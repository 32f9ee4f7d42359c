"""Measurements beside other tools. They are not part of the package."""
