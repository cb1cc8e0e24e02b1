"""Evaluations and tournaments as tables, files and pages."""
