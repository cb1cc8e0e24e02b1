"""Any model as an agent: an SB3 model, a torch module or a function.

Torch is never imported here: whoever made a module has imported it already.
"""

from rummy_env.agents.models.agent import ModelAgent
from rummy_env.agents.models.convert import as_agent

__all__ = ["ModelAgent", "as_agent"]
