"""Games that a model plays in its own environment, and as an agent."""

import gymnasium
import numpy as np
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN

from rummy_env import Batch, Rules
from rummy_env.agents import Driver, scripted_agent

ID = "rummy_env/Rummy-v0"
RULES = Rules.load("pagat", max_turns=14, max_rounds=1)  # its lists are long enough for pages
SMALL = {DQN: {"buffer_size": 9}, QRDQN: {"buffer_size": 9}, ARS: {"zero_policy": False}}


def untrained(kind, env):
    keywords = SMALL.get(kind, {})
    if kind is RecurrentPPO:
        keywords = {"policy_kwargs": {"lstm_hidden_size": 16}}
    if kind is QRDQN:
        keywords = keywords | {"policy_kwargs": {"n_quantiles": 3}}
    return kind("MlpLstmPolicy" if kind is RecurrentPPO else "MlpPolicy", env, seed=1, **keywords)


def own_game(model, encoding, seed, prepare=lambda seen: seen):
    """The model in seat 0 against greedy, as its library would play it."""
    return played_in(
        model, gymnasium.make(ID, rules=RULES, encoding=encoding, seat=0), seed, prepare
    )


def played_in(model, env, seed, prepare=lambda seen: seen):
    (seen, _), state, over = env.reset(seed=seed), None, False
    while not over:
        masks = (
            {"action_masks": env.unwrapped.action_masks()} if isinstance(model, MaskablePPO) else {}
        )
        action, state = model.predict(prepare(seen), state, deterministic=True, **masks)
        seen, _, over, _, _ = env.step(action)
    return env.unwrapped.game.moves


def agents_games(agent, seeds):
    batch = Batch(RULES, len(seeds), seeds, autoreset=False, record=True, history=128)
    drivers = Driver(agent, RULES), Driver(scripted_agent("greedy", RULES), RULES)
    while not batch.is_over.all():
        actions = np.zeros(len(batch), int)
        for seat, driver in enumerate(drivers):
            games = np.flatnonzero(~batch.is_over & (batch.to_play == seat))
            actions[games] = driver.actions(batch, games)
        batch.step(actions, ~batch.is_over)
    return [batch.game(index).moves for index in range(len(seeds))]
