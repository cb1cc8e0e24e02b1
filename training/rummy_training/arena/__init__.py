"""Plays agents against each other and says what the results show."""
