from rummy_env.agents.search.guided import batch_of, play_out  # noqa: F401
