"""pandas tables, their figures, and the HTML report."""
