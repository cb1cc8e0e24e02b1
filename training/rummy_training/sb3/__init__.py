"""Training with sb3-contrib's MaskablePPO, and playing what it learned."""
