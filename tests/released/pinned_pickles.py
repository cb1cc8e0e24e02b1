"""Objects of every kind that users pickle, and how each plays on.

Run at a release, `python pinned_pickles.py FILE.zip` stores each pickle with a digest of what that
release then did with it. Stored samples are never rewritten.
"""

import hashlib
import json
import pickle
import sys
import zipfile

import gymnasium
import numpy as np

import rummy_env
from rummy_env import Batch, Event, Game, Meld, Move, Rules
from rummy_env.agents import scripted_agent

ID = "rummy_env/Rummy-v0"
INT8 = {"dtype": "int8"}  # the default when the samples were made
SHORT = Rules(max_turns=8)
MATCH = Rules(players=3, target=300, max_rounds=3, max_turns=6)
CARDS = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] + ["X", "X"]
# The first release had no more in its infos.
INFO = "action_mask", "seat", "scores", "forfeited", "score", "to_play", "terminal_observation"
LATER_INFO = "melded", "caught", "went_out"


def choose(mask, step):
    legal = np.flatnonzero(mask)
    return int(legal[-1 if step % 3 else step % len(legal)]) if len(legal) else 0


def in_game(game, steps, _later):
    for step in range(steps):
        if not game.is_over:
            game.play(game.move(choose(game.view(game.to_play).action_mask, step)))
    for seat in range(game.rules.players):
        yield from in_view(game.view(seat))
    yield (
        Game.from_json(game.to_json()).moves,
        game.moves,
        game.hands,
        game.stock,
        game.names,
        game.notes,
    )


def in_view(view, _steps=0, _later=False):
    yield view.observation, view.action_mask, view.round_scores, list(map(str, view.history))
    yield view.sample_game(3).hands


def in_batch(batch, steps, later):
    for _ in range(steps):
        yield batch.observations, batch.masks, batch.final_scores, batch.round_results["melded"]
        yield batch.step(batch.sample_actions())
        if later:
            yield batch.history()
    for i in range(len(batch)):
        yield from in_game(batch.game(i), 0, later)


def in_recording(batch, steps, later):
    if later:
        yield from in_game(batch.final_game(0), 0, later)
    yield from in_batch(batch, 0, later)
    yield from in_batch(batch, steps, later)


def picked(info, later):
    return {key: info[key] for key in INFO + LATER_INFO * later if key in info}


def in_aec(env, steps, later):
    for step in range(steps):
        if not env.agents:
            yield from in_game(env.game, 0, later)
            env.reset()
        seen, reward, over, _, info = env.last()
        yield seen, reward, over, info, env.agent_selection, env.state()
        if later:
            yield env.history("player_1")
        mask = info["action_mask"] if "action_mask" in info else seen["action_mask"]
        env.step(None if over else choose(mask, step))


def in_parallel(env, steps, later):
    for step in range(steps):
        if not env.agents:
            yield env.game.moves, env.reset()
        action = choose(env.game.view(env.game.to_play).action_mask, step)
        yield env.step(dict.fromkeys(env.agents, action))


def in_one_seat(env, steps, later):
    for step in range(steps):
        *result, info = env.step(choose(env.unwrapped.action_masks(), step))
        yield result, picked(info, later)
        if later:
            yield env.unwrapped.history()
        if result[2] or result[3]:
            if step > 4:  # a game that is never read keeps only its action ids
                yield from in_game(env.unwrapped.game, 0, later)
            yield env.reset()[0]


def without_history(env, steps, _later):
    return in_one_seat(env, steps, False)


def in_vector(env, steps, later):
    for step in range(steps):
        *result, infos = env.step(np.array([choose(mask, step) for mask in env.action_masks()]))
        for info in infos if isinstance(infos, list) else [infos]:
            yield picked(info, later), [info.get("episode", {}).get(key) for key in "rl"]
        yield result, env.history() if later else None


def in_openspiel(state, steps, _later):
    for step in range(steps):
        if not state.is_terminal():
            legal = state.legal_actions()
            state.apply_action(legal[-1 if step % 3 else step % len(legal)])
            yield state.history(), state.returns(), state.information_state_string(0)


def in_play(agent, steps, _later):
    game = Game(SHORT, 5)
    for _ in range(min(steps, 6)):
        game.play(agent.act(game.view(game.to_play)))
    yield agent.name, game.moves


def as_it_is(values, _steps, _later):
    yield [(type(value).__name__, str(value)) for value in values[:-1]]
    yield values[-1].bounds(), values[-1].players


def after(made, go_on, steps, later):
    for _ in go_on(made, steps, later):
        pass
    return made, go_on


def small_weights(reads):
    """Of the self-play network, four wide. They take few values, so that they compress."""
    from rummy_env.features import clues_v1, features_v1, features_v2

    features, dice = features_v2 if reads else features_v1, np.random.default_rng(0)
    shapes = dict.fromkeys(("context", "move_context", "compare"), (4, 4))
    shapes |= {"card": (4, len(features.CARD)), "table": (4, len(features.TABLE) + 8)}
    shapes |= {"move": (4, len(features_v1.MOVE) + 4), "logit": (1, 4), "own_value": (1, 4)}
    if reads:
        beliefs = {"seat": (64, len(clues_v1.SEAT)), "first": (64, len(clues_v1.CARD))}
        beliefs |= {"shifts": (128, 64), "second": (64, 64), "of_card": (4, 64)}
        shapes |= {f"beliefs.{k}": shape for k, shape in (beliefs | {"of_hand": (4, 128)}).items()}
    return {
        f"{name}.{part}": dice.integers(-1, 2, size).astype(np.float32) / 8
        for name, shape in shapes.items()
        for part, size in (("weight", shape), ("bias", shape[0]))
    }


def makers(later):
    """By name, a function that gives an object in mid-play, and the way to play on with it.

    `later` is whether to use what came after the first release.
    """
    history = {"history": 8} if later else {}
    planes = history | INT8

    def played(rules, steps, decks=None):
        return after(Game(rules, 1, decks), in_game, steps, later)[0]

    def position():
        hands = ["7H 2C 2D KS", "9C 9D 4S"]
        game = Game.from_position(MATCH.replace(players=2), hands, "2S", ["4H 5H 6H"], seed=2)
        return after(game, in_game, 30, later)[0]

    def named():
        game = played(MATCH, 25)
        game.names, game.notes = ("Ann", "Bo", "Cy"), {"table": [1, 2]}
        return game, in_game

    def values():
        meld, event = Meld("set", ("2C", "2D", "X"), (0, 1, None)), Event(1, 0, Move("draw"), ())
        more = [rummy_env.Ending.TURN_CAP] if later else []
        layout = rummy_env.spec(MATCH, *["menu"] * later)
        field = layout.observation["phase"]
        return [Move.parse("meld QS X=KS AS"), meld, event, MATCH, field, *more, layout], as_it_is

    def batch(go_on, **keywords):
        made = Batch(SHORT, 3, 4, reward="score", **history, **keywords)
        after(made, in_batch, 30, later)
        made.set_game(1, played(SHORT, 3, [CARDS]))
        return after(made, in_batch, 2, later)[0], go_on

    def started(env, go_on, steps, **options):
        env.reset(seed=6, **options)
        return after(env, go_on, steps, later)

    def one_seat(opponent, rules=SHORT, steps=3, **keywords):
        env = gymnasium.make(ID, rules=rules, opponent=opponent, **planes, **keywords)
        return started(env, in_one_seat, steps)

    def vector(opponent, **keywords):
        keywords |= history if "encoding" in keywords else planes
        env = gymnasium.make_vec(ID, 3, rules=MATCH, opponent=opponent, **keywords)
        return started(env, in_vector, 7)

    def sb3():
        env = rummy_env.sb3_vec_env(2, rules=SHORT, opponent=["random", "greedy"], **planes)
        env.seed(7)
        env.reset()
        return after(env, in_vector, 3, later)

    def agent(name, guide=None):
        guide = guide and scripted_agent(guide, SHORT)
        return after(scripted_agent(name, SHORT, 8, guide=guide), in_play, 2, later)

    def turning_pages():
        env = gymnasium.make(ID, rules=SHORT, encoding="menu", hand_size=13, **history)
        started(env, in_one_seat, 1)
        page = rummy_env.spec(SHORT, "menu").observation["page"].slice
        assert env.step(7)[0][page] > 0
        return env, in_one_seat

    def turning_many_pages():
        env, _ = vector("expert", encoding="menu", hand_size=13, max_episode_steps=12)
        page = rummy_env.spec(MATCH, "menu").observation["page"].slice
        while not env.step(np.array([choose(m, 1) for m in env.action_masks()]))[0][:, page].any():
            pass
        return env, in_vector

    def network(reads=False):
        kind = getattr(rummy_env.agents, "CompiledReadingNetwork" if reads else "CompiledNetwork")
        return kind(small_weights(reads), SHORT, "small")

    def openspiel():
        from rummy_env.openspiel import load_game

        return after(load_game(MATCH, dense=True).new_initial_state(), in_openspiel, 35, later)

    first = {
        "game": lambda: (played(SHORT, 3), in_game),
        "match": named,
        "position": lambda: (position(), in_game),
        "decks": lambda: (played(MATCH, 4, [CARDS, CARDS[::-1]]), in_game),
        "view": lambda: ((game := played(MATCH, 25)).view(game.to_play), in_view),
        "view of a position": lambda: (position().view(0), in_view),
        "values": values,
        "batch": lambda: batch(in_batch, dense=True, skip_forced=True),
        "recording batch": lambda: batch(in_recording, record=True),
        "aec": lambda: started(rummy_env.env(MATCH, reward="win", **history), in_aec, 25),
        "aec with decks": lambda: started(
            rummy_env.env(SHORT, **history), in_aec, 3, options={"decks": [CARDS]}
        ),
        "parallel": lambda: started(rummy_env.parallel_env(SHORT, dense=True), in_parallel, 5),
        "against greedy": lambda: started(
            gymnasium.make(ID, rules=MATCH, dense=True, **INT8).unwrapped, without_history, 7
        ),
        "against random": lambda: one_seat("random", MATCH, 7, max_episode_steps=20),
        "against expert": lambda: one_seat("expert", seat=1),
        "against search": lambda: one_seat("search@4"),
        "against a list": lambda: one_seat(["random", "greedy", "expert", "random"]),
        "vector": lambda: vector("greedy", autoreset_mode="SameStep"),
        "vector against a list": lambda: vector(["random", "search@4", "greedy"], dense=True),
        "sb3": sb3,
        "random": lambda: agent("random"),
        "search": lambda: agent("search@4"),
        "guided search": lambda: agent("search@4", "greedy"),
    }
    if not later:
        return first
    return first | {
        "flat aec": lambda: started(
            rummy_env.env(SHORT, encoding="full_menu", flat=True, dtype="float64", **history),
            in_aec,
            3,
        ),
        "menu": turning_pages,
        "vector menu": turning_many_pages,
        "network": lambda: (network(), in_play),
        "against a network": lambda: one_seat(network()),
        "search with beliefs": lambda: (
            scripted_agent("search-v2@4", SHORT, 8, guide=network(reads=True)),
            in_play,
        ),
        "openspiel": openspiel,
    }


def house_makers():
    """Those that use what version 2 of the forms added."""
    rules = Rules.load("partners", hand_size=12, reshuffles=2, layoffs="after_meld", max_turns=30)

    def with_partner():
        env = gymnasium.make(
            ID, rules=rules, opponent="greedy", partner="random", history=8, **INT8
        )
        env.reset(seed=6)
        return after(env, in_one_seat, 5, True)

    return {
        "house game": lambda: after(Game(rules, 1), in_game, 40, True),
        "house batch": lambda: after(Batch(rules, 3, 4, history=8), in_batch, 40, True),
        "with a partner": with_partner,
    }


def digest(made, go_on, later):
    """Of enough play to reach the next deal."""

    def plain(value):
        if isinstance(value, np.ndarray | np.generic):
            # Features may differ in their last bits between processors.
            return (value.round(2) + 0 if value.dtype.kind == "f" else value).tolist()
        assert isinstance(value, Move), value
        return str(value)

    lines = (json.dumps(each, default=plain, sort_keys=True) for each in go_on(made, 45, later))
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:16]


def write(path):
    later, digests = hasattr(rummy_env, "as_agent"), {}
    with zipfile.ZipFile(path, "x", zipfile.ZIP_LZMA) as file:
        more = house_makers() if hasattr(Rules, "teams") else {}
        for name, make in (makers(later) | more).items():
            made, go_on = make()
            file.writestr(name, pickle.dumps(made))
            digests[name] = go_on.__name__, digest(made, go_on, later)
        if later:
            model = rummy_env.as_agent(np.fliplr, "menu")
            file.writestr("against a model", pickle.dumps(gymnasium.make(ID, opponent=model)))
        file.writestr("digests.json", json.dumps(digests))


if __name__ == "__main__":
    write(sys.argv[1])
