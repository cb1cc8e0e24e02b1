"""Plumbing that knows nothing of Rummy: argument checks, files, threads and pickles."""
