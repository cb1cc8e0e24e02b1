"""Networks and policies, and the agents that play them."""
