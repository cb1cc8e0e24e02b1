"""The parts of docs/reference/ that are written from the source."""
