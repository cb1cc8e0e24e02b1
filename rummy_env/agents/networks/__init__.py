"""The self-play networks as agents, in compiled code and with no torch."""
