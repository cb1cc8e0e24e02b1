"""Adapters to PettingZoo, Gymnasium and Stable-Baselines3. Importing this registers them."""

from rummy_env.envs.registration import env, parallel_env, raw_env, sb3_vec_env

__all__ = ["env", "parallel_env", "raw_env", "sb3_vec_env"]
