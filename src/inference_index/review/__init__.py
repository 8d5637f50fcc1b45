"""The report on what a branch changes."""
