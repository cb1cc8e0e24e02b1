"""The results of evaluations and tournaments, and their tables, files and pages."""
