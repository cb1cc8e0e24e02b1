"""OpenSpiel's policy gradient, unmodified, trained by self-play and measured against our agents.

Needs the `openspiel` and `train` extras.
"""

import argparse
import copy

import numpy as np
import torch
from open_spiel.python import rl_agent_policy, rl_environment
from open_spiel.python.pytorch import policy_gradient

from rummy_env.openspiel import OpenSpielAgent, load_game
from rummy_training import evaluate


def play_episode(env, learners):
    """A learner keeps only the reward of the step that it is shown, so add up those between."""
    step, unpaid = env.reset(), np.zeros(len(learners))
    while not step.last():
        seat = step.current_player()
        action = learners[seat].step(step._replace(rewards=unpaid.tolist())).action
        unpaid[seat] = 0
        step = env.step([action])
        unpaid += step.rewards
    for learner in learners.values():
        learner.step(step._replace(rewards=unpaid.tolist()))


def train(game, episodes, seed):
    np.random.seed(seed)  # OpenSpiel's learner draws its actions from NumPy's global generator
    torch.manual_seed(seed)
    env = rl_environment.Environment(game)
    env.seed(seed)
    first = policy_gradient.PolicyGradient(
        0,
        game.observation_tensor_size(),
        game.num_distinct_actions(),
        loss_str="a2c",
        hidden_layers_sizes=(64,),
        optimizer_str="adam",
        critic_learning_rate=0.001,
        pi_learning_rate=0.0003,
        entropy_cost=0.0,
        num_critic_before_pi=1,
        additional_discount_factor=0.9,
    )
    # Observations are relative to the seat, so both learners train one network.
    shared = torch.nn.Module | torch.optim.Optimizer
    second = copy.deepcopy(first, {id(v): v for v in vars(first).values() if isinstance(v, shared)})
    second.player_id = 1
    learners = {0: first, 1: second}
    for _ in range(episodes):
        play_episode(env, learners)
    return rl_agent_policy.JointRLAgentPolicy(game, learners, use_observation=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=800)
    parser.add_argument("--deals", type=int, default=150)
    parser.add_argument("--seed", type=int, default=900, help="of the evaluation's deals")
    options = parser.parse_args()
    game = load_game(dense=True, normalize=True)
    policy = train(game, options.episodes, seed=0)
    agent = OpenSpielAgent(game, policy, name="policy-gradient", history=False)
    for result in evaluate(agent, ["random", "greedy"], deals=options.deals, seed=options.seed):
        low, high = result.margin_ci
        print(f"against {result.opponent}: {result.margin:+.1f} ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()
