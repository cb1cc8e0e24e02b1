"""Playing deals, which gives a table of results."""
