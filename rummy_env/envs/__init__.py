"""Adapters to PettingZoo, Gymnasium and Stable-Baselines3. Importing this registers them."""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from rummy_env.envs.every_seat import RummyAEC, RummyParallel

if TYPE_CHECKING:
    from rummy_env.envs.sb3 import RummyVecEnv

__all__ = ["env", "parallel_env", "raw_env", "sb3_vec_env"]

# PettingZoo's usual names. The environment makes its own checks, so `env` needs no wrappers.
env = raw_env = RummyAEC
parallel_env = RummyParallel


def sb3_vec_env(num_envs: int = 256, **keywords: Any) -> "RummyVecEnv":
    """A Stable-Baselines3 `VecEnv` on one `Batch`. It takes the one-seat environment's keywords."""
    try:
        from rummy_env.envs.sb3 import RummyVecEnv
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"sb3_vec_env needs {error.name}, which rummy-env's extra [train] installs",
            name=error.name,
        ) from error
    return RummyVecEnv(num_envs, **keywords)


pettingzoo.register("aec", "rummy_env/rummy-v0", entry_point="rummy_env.envs:env")
pettingzoo.register("parallel", "rummy_env/rummy-v0", entry_point="rummy_env.envs:parallel_env")
_MENU = {"encoding": "menu", "dense": True}
_POOL = _MENU | {"opponent": "training-v1"}
_ADAPT = _MENU | {"opponent": "habits-v1", "rounds": 10}
_IDS = {"Rummy-v0": {}, "RummyMenu-v0": _MENU, "RummyPool-v0": _POOL, "RummyAdapt-v0": _ADAPT}
for _id, _keywords in _IDS.items():
    gymnasium.register(
        f"rummy_env/{_id}",
        entry_point="rummy_env.envs.one_seat:RummyEnv",
        vector_entry_point="rummy_env.envs.vector:RummyVectorEnv",
        kwargs=_keywords,
        # The environment makes these checks itself, and their wrappers would hide `action_masks`.
        order_enforce=False,
        disable_env_checker=True,
    )
