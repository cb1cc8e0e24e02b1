"""One score, on frozen tasks against a pool that nobody trains on."""
