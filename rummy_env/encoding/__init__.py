"""What a learner sees: each encoding in a versioned package."""
