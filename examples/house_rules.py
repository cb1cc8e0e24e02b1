"""Play by house rules. The command line takes the same file: `--rules house_rules.toml`."""

from pathlib import Path

import gymnasium

from rummy_env import Rules

rules = Rules.load(Path(__file__).with_suffix(".toml"), final_discard=False)
print(rules.describe())

env = gymnasium.make("rummy_env/Rummy-v0", rules=rules, opponent="greedy", seat=0)
observation, info = env.reset(seed=0)
env.action_space.seed(0)
terminated = False
while not terminated:
    action = env.action_space.sample(info["action_mask"])
    observation, reward, terminated, truncated, info = env.step(action)

for number, scores in enumerate(env.unwrapped.game.round_scores, 1):
    print(f"round {number}: {scores}")
print("totals, the random player first:", info["scores"])
