"""What may be costing a run time. Each suspect comes with a scenario that is free of it."""
