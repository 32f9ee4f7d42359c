"""What each section of the report shows. A section without data is None."""
