from rummy_env.agents.search.guided import BeliefSearch  # noqa: F401
