"""Any model as an agent: an SB3 model, a torch module or a function.

Whoever made a module has imported torch already. Only unpickling one imports it here.
"""

from rummy_env.agents.models.agent import ModelAgent as ModelAgent
from rummy_env.agents.models.convert import as_agent as as_agent
