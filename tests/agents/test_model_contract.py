"""A model gets the inputs that it names, and each seat of each game has its own state."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from model_games import ID, RULES, agents_games
from torch import nn

from rummy_env import Batch, as_agent, spec
from rummy_env.agents import Driver

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
SEEDS, EVENTS = [1, 2, 3], 6


class Cell(nn.Module):
    """Its state has rows first, and it starts from a learned one."""

    def __init__(self, encoding="menu"):
        super().__init__()
        torch.manual_seed(0)
        layout = spec(RULES, encoding)
        self.cell = nn.GRUCell(layout.observation_size, 12)
        self.head, self.start = nn.Linear(12, layout.num_actions), nn.Parameter(torch.randn(12))

    def forward(self, observations, state: torch.Tensor | None = None):
        if state is None:
            state = self.start.expand(observations.shape[0], -1)
        state = self.cell(observations, state)
        return self.head(state), state


class Layers(nn.Module):
    """Its state is a pair with layers first, as many as there are games, and it gives a value."""

    def __init__(self, layers=3):
        super().__init__()
        torch.manual_seed(0)
        self.lstm, self.head = nn.LSTM(100, 12, layers), nn.Linear(12, 8, bias=False)
        for weight in self.parameters():
            nn.init.normal_(weight)

    def forward(self, observations, state=None):
        out, state = self.lstm(observations[None], state)
        return self.head(out[0]), out[0, :, 0], state


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = nn.Linear(100, 8)

    def forward(self, observations, masks, history=None):
        return self.layer(observations) + (history.sum((1, 2))[:, None] * torch.arange(8)).sin()


def own_games(step, encoding="menu"):
    """`step(observations, env, state)` gives scores and the next state, one game at a time."""
    games = []
    for seed in SEEDS:
        env = gymnasium.make(ID, rules=RULES, encoding=encoding, seat=0, history=EVENTS)
        (seen, _), state, over = env.reset(seed=seed), None, False
        while not over:
            with torch.no_grad():
                scores, *_, state = step(torch.tensor(seen).float()[None], env, state)
            action = np.where(env.action_masks(), scores[0], -np.inf).argmax()
            seen, _, over, _, _ = env.step(action)
        games.append(env.game.moves)
    return games


def recurrent_games(module, encoding="menu"):
    games = own_games(lambda seen, _, state: module(seen, state), encoding)
    assert games != own_games(lambda seen, *_: module(seen), encoding), "the state decides nothing"
    return games


@pytest.mark.parametrize("encoding", ["menu", "planes"])
def test_a_recurrent_module_plays_with_its_memory_and_starts_each_episode_afresh(encoding):
    agent, expected = as_agent(Cell(encoding)), recurrent_games(Cell(encoding), encoding)
    for each in (agent, agent, pickle.loads(pickle.dumps(agent)), torch.jit.script(Cell(encoding))):
        assert agents_games(each, SEEDS) == expected


def test_a_state_may_be_a_pair_with_its_rows_second_and_follow_a_value():
    module = Layers()

    def function(observations, *, state):
        return module(torch.tensor(observations), state and tuple(map(torch.tensor, state)))

    expected = recurrent_games(module)
    assert agents_games(module, SEEDS) == expected
    assert agents_games(as_agent(function, "menu"), SEEDS) == expected


def test_a_state_keeps_the_type_of_the_weights_or_stays_none():
    assert all(agents_games(Layers().double(), SEEDS) + agents_games(Cell().bfloat16(), SEEDS))
    unused = as_agent(lambda seen, state=None, info=None: (seen[:, :8], state), "menu")
    assert agents_games(unused, SEEDS) == agents_games(as_agent(lambda s: s[:, :8], "menu"), SEEDS)


def test_each_seat_counts_its_own_decisions_while_games_end_at_different_times():
    given = {}

    def counter(observations, masks, state):
        state = np.zeros(len(masks), int) if state is None else state
        given.update(zip(map(bytes, observations.astype(np.int8)), state.tolist(), strict=True))
        return masks.argmax(1), state + 1

    batch, driver = Batch(RULES, 5, seed=1), Driver(counter, RULES)
    made, ended = np.zeros((5, 2), int), 0
    for step in range(150):
        games = np.arange(min(step // 3 + 1, 5))
        actions = np.zeros(5, int)
        actions[games] = driver.actions(batch, games)
        for game in games:
            assert given[bytes(batch.observations[game])] == made[game, batch.to_play[game]]
        made[games, batch.to_play[games]] += 1
        _, done = batch.step(actions, np.isin(np.arange(5), games))
        driver.begin(done.nonzero()[0])
        made[done], ended = 0, ended + done.sum()
    assert ended >= 5


def test_a_copy_goes_on_from_the_same_state_and_leaves_the_original_alone():
    agent = as_agent(lambda seen, state: (np.zeros(len(seen), int), note(seen, state)), "menu")
    states, batch = [], Batch(RULES, 1)

    def note(seen, state):
        states.append(0 if state is None else state[0])
        return np.full(len(seen), states[-1] + 1)

    def ask(each):
        each.act_batch(batch.observations, batch.masks)
        return each

    ask(ask(copy.copy(ask(agent)))), ask(agent)
    assert states == [0, 1, 2, 1]


def test_history_is_given_to_every_kind_of_model():
    module = Reader().eval()

    def scores(observations, history):
        return module(torch.tensor(observations), None, torch.tensor(history))

    class Batches:
        reads_events = EVENTS

        def act_batch(self, observations, masks, *, slots, first, history):
            return scores(observations, history)

    expected = own_games(lambda seen, env, _: (scores(seen.numpy(), env.history()[None]), None))
    history = torch.tensor(Batch(RULES, 2, history=EVENTS).history())
    example = torch.zeros(2, 100), torch.ones(2, 8, dtype=torch.bool)
    stating = Reader()
    stating.reads_events = EVENTS
    for agent in (
        stating,
        as_agent(module, reads_events=EVENTS),
        as_agent(scores, "menu", reads_events=EVENTS),
        as_agent(Batches(), "menu"),
        as_agent(torch.jit.trace(module, (*example, history)), reads_events=EVENTS),
        torch.export.export(module, (*example, history)),
        torch.export.export(module, example, {"history": history}),
    ):
        assert agents_games(agent, SEEDS) == expected


def test_an_object_that_reads_events_plays_the_planes():
    shapes = set()

    class Batches:
        reads_events = EVENTS

        def act_batch(self, observations, masks, **more):
            shapes.add(more["history"].shape[1])
            return masks.argmax(1)

    assert agents_games(Batches(), SEEDS) == agents_games(lambda seen, masks: masks, SEEDS)
    assert shapes == {EVENTS}


def test_a_function_gets_the_planes_as_float32_as_in_training():
    types = set()
    agents_games(lambda seen, masks: types.add((seen.dtype.name, masks.dtype.name)) or masks, [1])
    assert types == {("float32", "bool")}


def test_what_falls_outside_the_contract_is_refused():
    class Uncounted:
        def act(self, view): ...

        def act_batch(self, observations, masks, *, slots, first, history=None): ...

    def play(model, **options):
        return lambda: agents_games(as_agent(model, "menu", **options), SEEDS)

    exported = torch.export.export(Cell().eval(), (torch.zeros(2, 100), torch.zeros(2, 12)))
    traced = torch.jit.trace(Cell(), (torch.zeros(2, 100), torch.zeros(2, 12)))
    for make, message in [
        (play(Reader()), "how many events"),
        (lambda: as_agent(Uncounted()), "how many events"),
        (play(nn.Linear(100, 8), reads_events=4), "no parameter history"),
        (play(lambda seen, masks, noise: masks), "needs 'noise'"),
        (play(lambda seen, state: seen[:, :8]), "return the next state last"),
        (play(lambda seen, state: (seen[:, :8], 0)), "a row for each observation"),
        (play(lambda seen, state: (seen[:, :8], {"h": seen})), "an array, or a tuple"),
        (play(lambda seen, state: (seen[:, :8], np.zeros((len(seen), 5, 2)))), "second of three"),
        (play(lambda seen, hidden=None: (seen[:, :8], seen)), "call it state"),
        (play(exported), "cannot start from None"),
        (play(traced), "cannot start from None"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            make()
