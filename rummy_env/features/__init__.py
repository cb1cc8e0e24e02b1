"""What networks read: named features made from the observation, each set under a version."""
