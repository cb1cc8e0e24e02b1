"""Measuring agents: play gives one table of results, and statistics and reports follow from it."""
