"""Games for people: playing in the terminal, replays and hints."""
