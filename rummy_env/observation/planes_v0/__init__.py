"""The planes: every public fact as int8, with one action for each move."""
