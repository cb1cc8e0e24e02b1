"""What a release's environments show and its agents play, as digests and small arrays."""

import functools
import hashlib
import warnings

import gymnasium
import numpy as np
from safetensors.numpy import load_file

import rummy_env
from rummy_env import Batch, Game, Rules, agents
from rummy_env.agents.networks.shipped import weights_file
from rummy_env.encoding import NO_MOVE, find_encoding
from rummy_env.features import clues_v1, features_v1, features_v2
from rummy_training import evaluate, load_agent

TABLES = {name: Rules.load(name) for name in ("round", "match300", "match500", "pagat", "bicycle")}
TABLES["three"] = Rules(players=3, layoffs="none", empty_stock="stop", rediscard=True)
TABLES["six"] = Rules(players=6, target=200, max_turns=60)
# Positions at each table.
POSITIONS = {"greedy": 1000, "expert": 1000, "search@40": 300, "champion": 600, "champion-v2": 400}
SEARCH_V2 = "search-v2@32"


def digest(arrays):
    total = hashlib.sha256()
    for array in map(np.asarray, arrays):
        total.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return total.hexdigest()[:20]


def choose(masks, step):
    """A legal action for each row, which depends on no library's generator."""
    return np.array(
        [(a := np.flatnonzero(m))[(step * 7 + 3 * i) % len(a)] for i, m in enumerate(masks)]
    )


def in_batches(rules):
    for options in ({}, {"reward": "score", "dense": True}, {"reward": "win", "skip_forced": True}):
        batch = Batch(rules, 8, 5, **options)
        for _ in range(500):
            yield from (batch.observations, batch.masks, batch.states, batch.to_play)
            yield from batch.step(batch.sample_actions())
        yield batch.final_scores


def in_aec(rules):
    env = rummy_env.env(rules, dense=True)
    env.reset(seed=3)
    for step in range(400):
        if not env.agents:
            env.reset()
        seen, reward, over, _, _ = env.last()
        yield from (seen["observation"], seen["action_mask"], env.state(), reward, over)
        env.step(None if over else choose([seen["action_mask"]], step)[0])


def in_one_seat(rules):
    opponents = ["greedy", "random", "expert"]
    env = gymnasium.make("rummy_env/Rummy-v0", rules=rules, opponent=opponents, dtype="int8")
    seen, info = env.reset(seed=4)
    for step in range(300):
        yield from (seen, info["action_mask"], info["seat"], info["scores"])
        seen, reward, over, _, info = env.step(choose([info["action_mask"]], step)[0])
        yield from (reward, over)
        if over:
            yield seen
            seen, info = env.reset()


def in_vectors(rules):
    for opponent in ("greedy", ["random", "expert"]):
        envs = rummy_env.sb3_vec_env(4, rules=rules, opponent=opponent, dense=True, dtype="int8")
        envs.seed(6)
        yield envs.reset()
        for step in range(150):
            yield from envs.step(choose(envs.action_masks(), step))[:3]


def in_histories(rules):
    batch = Batch(rules, 4, 9, history=20)
    env = rummy_env.env(rules, history=5)
    env.reset(seed=9)
    for step in range(300):
        batch.step(batch.sample_actions())
        yield from (batch.history(), batch.history([1, 0, 1, 0]))
        if step < 100 and not env.unwrapped.game.is_over:
            env.step(choose([env.last()[0]["action_mask"]], step)[0])
            yield from (env.history("player_1"), env.unwrapped.game.view(0).recent_events(9))


def in_menu_slots(rules):
    for name in ("menu", "full_menu"):
        batch, encoder = Batch(rules, 8, 10), find_encoding(name)(rules, 8)
        for step in range(200):
            encoder.observations(batch.observations, batch.masks)
            masks = encoder.masks(batch.masks)
            actions = encoder.decode(choose(masks, step))
            yield from (masks, actions.astype(np.int64))
            batch.step(actions, where=actions != NO_MOVE)


def in_columns(rules):
    """The names of the numbers, and the budget that search-v2 has when given none."""
    lists = [features_v2.TABLE, features_v2.CARD, features_v2.MOVE, clues_v1.CARD, clues_v1.SEAT]
    lists += [clues_v1.OF_CARD, clues_v1.OF_HAND]
    yield from ([getattr(entry, "name", entry) for entry in entries] for entries in lists)
    for name in ("menu", "full_menu"):
        entries = find_encoding(name).entries(rules.players)
        yield [entry.name for entry in entries]
        yield [(float(entry.low), float(entry.high)) for entry in entries]
    yield load_agent("search-v2", rules).name


PLAYS = {
    "batch": in_batches,
    "aec": in_aec,
    "one seat": in_one_seat,
    "vector": in_vectors,
    "history": in_histories,
    "menu slots": in_menu_slots,
    "columns": in_columns,
}


def positions(rules, count):
    """Views with a choice, from games in which expert's moves alternate with arbitrary ones."""
    expert, seed, made = load_agent("expert", rules), 0, 0
    while True:
        game, seed = Game(rules, seed), seed + 1
        for step in range(120):
            if game.is_over:
                break
            view = game.view(game.to_play)
            legal = view.legal_moves()
            if len(legal) > 1:
                yield view
                if (made := made + 1) == count:
                    return
            game.play(expert.act(view) if step % 5 else legal[step // 5 % len(legal)])


def moves(name, rules):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        agent = load_agent(name, rules, 1)
    views = list(positions(rules, POSITIONS[name]))
    return agent, views, [view.action_id(agent.act(view)) for view in views]


def near_ties(agent, views):
    """Where rounding may settle a network's move either way on another processor."""
    tops = np.array([sorted(agent.preferences(view).values())[-2:] for view in views])
    return tops[:, 1] - tops[:, 0] < 1e-5


def searches(rules, guide=None):
    """A row for each position: search-v2's move, and the gains of its two best, in points."""
    agent = agents.scripted_agent(SEARCH_V2, rules, 1, guide=guide)
    return np.array(
        [
            [view.action_id(agent.act(view)), *sorted(agent.preferences(view).values())[-2:]]
            for view in list(positions(rules, 96))[5::6]
        ]
    )


def unsteady_searches(rules):
    """The rows that change when the weights do, by far more than any processor's rounding."""
    random, usual, changes = np.random.default_rng(0), searches(rules), []
    for _ in range(8):
        weights = {
            name: (array * random.normal(1, 3e-6, array.shape)).astype(array.dtype)
            for name, array in load_file(weights_file("champion-v2")).items()
        }
        changes.append(searches(rules, agents.CompiledReadingNetwork(weights, rules)) - usual)
    return (np.abs(changes) > 0.01).any(axis=(0, 2)) | (usual[:, 2] - usual[:, 1] < 1e-3)


def feature_arrays(rules):
    batch, expert = Batch(rules, 24, 8), load_agent("expert", rules)
    for step in range(70):
        best = expert.act_batch(batch.observations, batch.masks)
        batch.step(best if step % 3 else batch.sample_actions(), where=np.arange(24) * 3 > step)
    states, stock = batch.states, rummy_env.spec(rules).state["stock_size"].slice.start
    rows = features_v1.describe(batch.observations, batch.masks)._asdict()
    draws = features_v1.describe_draws(states, np.flatnonzero(states[:, stock])[::4])._asdict()
    hidden = features_v1.describe_hidden(states, np.arange(24))
    return rows | {f"draws.{name}": array for name, array in draws.items()} | {"hidden": hidden}


@functools.cache
def midgames(rules, size=192):
    """A batch whose games have gone on for different times, some of them with large hands."""
    batch, expert = Batch(rules, size, 11, history=clues_v1.EVENTS), load_agent("expert", rules)
    games = np.arange(size)
    for step in range(150):
        best = expert.act_batch(batch.observations, batch.masks)
        actions = np.where(games % 3 * (step % 4), best, batch.sample_actions())
        batch.step(actions, where=games * 37 % 150 >= step)
    return batch


def brief(arrays):
    """Two rows of each array, and a mean of all its rows that depends on their order."""
    kept = {}
    for name, array in arrays.items():
        kept[f"{name}.rows"] = array[[1, -1]]
        kept[f"{name}.mean"] = np.average(array, 0, 1 + np.arange(len(array)) % 7)
    return kept


def menu_arrays(rules):
    batch, arrays = midgames(rules), {}
    for name in ("menu", "full_menu"):
        encoder = find_encoding(name)(rules, len(batch))
        first = encoder.observations(batch.observations, batch.masks)
        turned = encoder.decode(np.full(len(batch), encoder.num_actions - 1)) == NO_MOVE
        second = encoder.observations(batch.observations, batch.masks)
        arrays[name] = np.vstack([first, second[turned]])
    env = gymnasium.make("rummy_env/RummyMenu-v0", rules=rules)
    (seen, info), steps = env.reset(seed=12), []
    for step in range(80):
        seen, reward, over, _, info = env.step(choose([info["action_mask"]], step)[0])
        steps.append([*seen, reward])
        if over:
            seen, info = env.reset()
    return brief(arrays | {"one seat": np.array(steps, np.float32)})


def feature_v2_arrays(rules):
    batch = midgames(rules)
    # Made up, since a network's own readings are rounded differently by each processor.
    shape = len(batch), *features_v2.READING
    readings = (np.arange(np.prod(shape)) * 37 % 101 / 300).reshape(shape)
    rows = features_v2.describe(batch.observations, batch.masks, readings)._asdict()
    before = np.arange(24 * rules.players).reshape(24, -1) * 53 % 190
    after = before + before[::-1] % 110 - 20
    rows["bonus"] = features_v2.match_bonus(rules, before, after, after.max(1) > 220)
    return brief(rows)


def clue_arrays(rules):
    batch = midgames(rules)
    chosen = np.arange(len(batch))
    rows = clues_v1.describe_examples(batch.states, batch.history(), chosen, 13)._asdict()
    bits = rows.pop("boards")[..., None] >> np.arange(53) & 1
    return brief(rows | {"clues": bits @ (1 + np.arange(53)), "clued cards": bits.sum(1)})


def outputs(agent, rules, size=24):
    """A network's chances for the legal moves of some positions, and its values of them."""
    batch = midgames(rules, size)
    chances, values = agents.Driver(agent, rules).evaluate(batch, np.arange(size))
    return {"chances": chances[batch.masks], "values": values}


def champion_v2_arrays(rules):
    champion, batch = load_agent("champion-v2", rules), midgames(rules, 24)
    beliefs = champion.beliefs.chances(batch.observations, batch.history())
    return outputs(champion, rules) | brief({"beliefs": beliefs})


# What makes each kind of arrays, and how far they may be off. Sums may be taken in another order.
NUMBERS = {
    "features": (feature_arrays, 0),
    "menus": (menu_arrays, 1e-6),
    "features_v2": (feature_v2_arrays, 1e-6),
    "clues_v1": (clue_arrays, 1e-6),
    "champion-v2": (champion_v2_arrays, 1e-4),
}


def evaluations():
    pairs = [
        ("expert", "greedy", "round"),
        ("random", "greedy", "six"),
        ("search@8", "random", "three"),
    ]
    results = [evaluate(a, b, TABLES[rules], 6, 2)[0] for a, b, rules in pairs]
    return [[*result.margins.tolist(), *result.wins.tolist()] for result in results]


def zip_inputs():
    views = list(positions(Rules(), 40))
    return np.array([v.observation for v in views]), np.array([v.action_mask for v in views]) != 0
