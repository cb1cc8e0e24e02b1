"""What users call: each view chooses what to play, and presents the table of results."""
