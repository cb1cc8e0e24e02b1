"""Playing deals, which fills the table of results."""
