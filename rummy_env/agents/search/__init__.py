"""Agents that rate moves by rollouts on sampled deals."""
