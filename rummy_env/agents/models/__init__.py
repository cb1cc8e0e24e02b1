"""Any model as an agent: an SB3 model, a torch module or a function.

`contract` says what a model is given and `outputs` what it returns. Whoever made a module has
imported torch already, so only unpickling one imports it here.
"""

from rummy_env.agents.models.agent import ModelAgent as ModelAgent
from rummy_env.agents.models.convert import as_agent as as_agent
