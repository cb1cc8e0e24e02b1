"""Rejax's own PPO, with four seeds in one vmap. Tested on Rejax 0.1.3."""

import argparse

import jax
from rejax import PPO

import rummy_env
import rummy_training
from rummy_env.jax import make


def train(seed, steps=300_000, seeds=4):
    env, params = make(encoding="menu", dense=True, opponent="training-v1", five_values=True)
    ppo = PPO.create(
        env=env,
        env_params=params,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        num_envs=128,
        num_steps=32,
        num_minibatches=8,
        num_epochs=4,
        learning_rate=3e-3,
        gamma=1.0,
        gae_lambda=0.85,
    )
    states, _ = jax.jit(jax.vmap(ppo.train))(jax.random.split(jax.random.PRNGKey(seed), seeds))

    def agent(place):
        weights = jax.tree.map(lambda each: each[place], states.actor_ts.params)
        policy = jax.jit(lambda seen: ppo.actor.apply(weights, seen, method="_action_dist").logits)
        return rummy_env.as_agent(policy, "menu")

    return [agent(place) for place in range(seeds)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000, help="for each seed")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deals", type=int, default=256)
    args = parser.parse_args()
    agents = train(args.seed, args.steps)
    print(rummy_training.score(agents, deals=args.deals, name="Rejax's PPO", budget=args.steps))
