"""Games between scripted agents, for the tests in this folder."""

import numpy as np

from rummy_env import Batch, Game, Rules
from rummy_env.agents import scripted_agent

# Between them these use every option away from its default, and every size of table's packs.
TABLES = [
    Rules(),
    Rules(players=3, target=150, scoring="pips", final_discard=False, hand_size=10),
    Rules(players=4, jokers=0, top_discard="must_play", empty_stock="stop", hand_size=12),
    Rules(players=8, layoffs="none", rediscard=True, max_turns=40, target=100, max_rounds=2),
    Rules(packs=2, jokers=1, hand_size=3),
    Rules(players=5, hand_size=13),
]


def position(hand, other="2C 4D 6S 9D JC", *, rules=None, **rest):
    """Seat 0's view of a two-player position."""
    return Game.from_position(rules or Rules(), [hand, other], **rest).view(0)


def move(name, view):
    return str(scripted_agent(name, view.rules).act(view))


def margins(name, against, rules, deals):
    """Each deal's margin for one agent among others, over all the seats that it could have."""
    players = rules.players
    agent, other = scripted_agent(name, rules), scripted_agent(against, rules)
    batch = Batch(rules, deals * players, np.repeat(np.arange(deals), players), autoreset=False)
    seats = np.arange(len(batch)) % players
    while not batch.is_over.all():
        actions, live = np.zeros(len(batch), int), ~batch.is_over
        for player, rows in ((agent, batch.to_play == seats), (other, batch.to_play != seats)):
            rows = rows & live
            actions[rows] = player.act_batch(batch.observations[rows], batch.masks[rows])
        batch.step(actions, where=live)
    own = batch.scores[np.arange(len(batch)), seats]
    return (own - (batch.scores.sum(1) - own) / (players - 1)).reshape(deals, players).mean(1)


def views(rules, seed, every):
    """The mover's view at every so many moves of a game between experts, with the game."""
    game, expert = Game(rules, seed), scripted_agent("expert", rules)
    while not game.is_over:
        view = game.view(game.to_play)
        if len(game.moves) % every == every - 1:
            yield game, view
        game.play(expert.act(view))
