"""Statistics, as functions of the table of results."""
