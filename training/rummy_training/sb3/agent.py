"""Released path: see `rummy_training.models.sb3_agent`."""

from rummy_training.models.sb3_agent import PolicyAgent, load_checkpoint_agent, load_zip_agent

__all__ = ["PolicyAgent", "load_checkpoint_agent", "load_zip_agent"]
