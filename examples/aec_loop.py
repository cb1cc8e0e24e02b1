"""PettingZoo's usual loop: three seats play one round at random."""

import rummy_env

env = rummy_env.env(players=3, render_mode="ansi")
env.reset(seed=1)
for seat, agent in enumerate(env.agents):
    env.action_space(agent).seed(seat)
print(env.render())

for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} scored {info['score']} points, for a reward of {reward:+.2f}")
        env.step(None)
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))
env.close()
