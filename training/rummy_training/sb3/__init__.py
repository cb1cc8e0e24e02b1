"""Policies and a self-play callback for Stable-Baselines3."""

from rummy_training.models.sb3_policies import CardsPolicy, GridPolicy, MenuPolicy
from rummy_training.sb3.self_play import SelfPlay

__all__ = ["CardsPolicy", "GridPolicy", "MenuPolicy", "SelfPlay"]
