"""Intervals and ratings, from arrays of results."""
