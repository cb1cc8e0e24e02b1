"""Players and loops that the environments' tests share."""

import numpy as np

from rummy_env import Rules, spec
from rummy_env.agents import scripted_agent
from rummy_env.cards import CARD_TEXTS

ACTIONS = spec().num_actions


def pick(mask, rng):
    return rng.choice(np.flatnonzero(mask))


def pick_each(masks, rng):
    """A legal action for each row, and 0 for a row that has none."""
    return np.where(masks, rng.random(masks.shape) + 1, 0).argmax(1)


def masked_action(mask):
    return int(np.flatnonzero(np.asarray(mask) == 0)[0])


def play_aec(env, seed=0, steps=2**63):
    """Play at random, and return all that the agents were told."""
    rng, told = np.random.default_rng(seed), []
    for agent in env.agent_iter(steps):
        seen, reward, terminated, truncated, info = env.last()
        arrays = seen["observation"].tobytes(), seen["action_mask"].tobytes()
        told.append((agent, reward, terminated, truncated, dict(info), *arrays))
        env.step(None if terminated or truncated else pick(seen["action_mask"], rng))
    return told


def play_one_seat(env, seed=0, steps=2**63):
    """Play at random to the end of the episode, and return each step's results."""
    rng, told = np.random.default_rng(seed), []
    while len(told) < steps and not (told and told[-1][2]):
        told.append(env.step(pick(env.get_wrapper_attr("action_masks")(), rng)))
    return told


def deck(*top, rules=None):
    """A whole deck that starts with these cards."""
    rules = rules or Rules()
    rest = [*CARD_TEXTS[:52], *["X"] * rules.jokers] * rules.packs
    for card in top:
        rest.remove(card)
    return [*top, *rest]


def quick_win_deck(seat):
    """In a game of two, this seat can meld its whole hand at its first turn."""
    good, poor = map(str.split, ("2H 3H 4H 5H 6H 7H 8H", "KC QD 9S 7C 5D 3S AC"))
    hands = (good, poor) if seat == 0 else (poor, good)
    return deck(*[card for pair in zip(*hands, strict=True) for card in pair], "JC", "TS", "KD")


class ViewsOnly:
    """Has only `act`, and plays by its history, so that a view without one plays otherwise."""

    def act(self, view):
        moves = view.legal_moves()
        return str(moves[len(view.history) % len(moves)])


class Remembers:
    """Plays as greedy, and notes each call's slots and first flags."""

    def __init__(self, rules):
        self.greedy, self.calls = scripted_agent("greedy", rules), []

    def act_batch(self, observations, masks, *, slots=None, first=None):
        self.calls += zip(slots.tolist(), first.tolist(), strict=True)
        return self.greedy.act_batch(observations, masks)


def comparable(step):
    """A vector environment's step without its rewards, in a form that NumPy can compare."""
    seen, _, terminated, truncated, infos = step
    return seen, terminated, truncated, infos | {"final_obs": list(infos.get("final_obs", ()))}
