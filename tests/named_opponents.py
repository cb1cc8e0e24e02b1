"""Our vector environment, made comparable with Gymnasium's own."""

import numpy as np


def with_names(envs):
    """Its infos then give the opponents' names, in place of their numbers."""

    def named(infos):
        names = np.array(envs.opponent_names, object)[infos["opponent"]]
        last = {"final_info": named(infos["final_info"])} if "final_info" in infos else {}
        return infos | {"opponent": np.where(infos["_opponent"], names, None)} | last

    def naming(method):
        def call(*arguments, **keywords):
            *rest, infos = method(*arguments, **keywords)
            return *rest, named(infos)

        return call

    envs.reset, envs.step = naming(envs.reset), naming(envs.step)
    return envs
