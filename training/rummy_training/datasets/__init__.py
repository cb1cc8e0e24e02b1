"""Games as arrays, for imitation and offline RL."""
