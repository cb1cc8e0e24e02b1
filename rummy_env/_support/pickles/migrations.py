"""What earlier releases stored in pickles and SB3 zips: their attributes, and their classes' names.

Each migration gives a form of version 1, and takes out of `old` what no longer exists. A public
object in there has been restored already; a private one only holds its old attributes. Comments
name the release where two differ.
"""

import functools
import importlib
import pickle
import pkgutil
import sys
from abc import ABC
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

Fields = dict[str, Any]

FORM = "rummy_env"  # the key of a pickle's form, among its attributes
_REWARDS = "margin", "score", "win"
_MOVE_FEATURES, _BELIEF_OUTPUTS = 80, 4


class Settings(NamedTuple):
    """The keywords of an environment in 7cf76ba."""

    rules: Any
    reward: str
    dense: bool
    mode: int
    on_illegal: str


class _Attributes:
    """Holds an old object's attributes until its owner is migrated."""


class _Model:
    def __new__(cls, *arguments: Any) -> Any:
        raise pickle.UnpicklingError(
            "this pickle holds an as_agent model from an earlier release, which cannot be "
            "restored: give the model to as_agent again"
        )


class _GuidedSearch(ABC):  # noqa: B024
    """Turns into today's, which Python allows since both are built on `ABC`."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        make = pkgutil.resolve_name("rummy_env.agents:scripted_agent")
        search = make(f"search@{old['_budget']}", old["_rules"], old["_seed"], guide=old["_guide"])
        search.name = old["name"]
        self.__class__, self.__dict__ = type(search), vars(search)


def migrated(public_name: str, old: Fields) -> Fields | None:
    """The form that these attributes give, or None if no release pickled them."""
    telltale, migrate = _MIGRATIONS[public_name]
    return {"version": 1, **migrate(old)} if telltale in old else None


def up_to_date(public_name: str, form: Fields) -> Fields:
    """Version 2 ends a game's record with the house rules, and a round's with its scores."""
    if form["version"] > 1:
        return form
    form = dict(form)
    if public_name in ("rummy_env:Game", "rummy_env:View", "rummy_env:Batch"):
        form |= {key: _widened(form[key]) for key in ("state", "start", "states") if form.get(key)}
    if public_name == "rummy_env:Game" and form["round_starts"]:
        form["round_starts"] = tuple(map(_widened, form["round_starts"]))
    if public_name == "rummy_env:Batch":
        results = np.frombuffer(form["results"], np.int16).reshape(-1, 18)
        form["results"] = np.hstack([results, results[:, 2:10] - results[:, 10:]]).tobytes()
    return form


def _widened(states: bytes) -> bytes:
    fields = np.frombuffer(states, np.uint8).reshape(-1, 640)[:, :639]  # the last byte was padding
    return np.pad(fields, ((0, 0), (0, 33))).tobytes()


def _drop(old: Fields, *names: str) -> None:
    for name in names:
        old.pop(name, None)


def _public_state(old: Fields) -> Fields:
    return {
        "rules": old["_rules"],
        "state": bytes(old["_bytes"]),
        "log": [(seat, move and str(move), shown) for seat, move, shown in old["_log"]],
        "round_scores": old["_round_scores"],
        "earlier": None,
    }


def _received(old: Fields, seat: int, cards: Any) -> list[tuple[int, ...]]:
    if not isinstance(cards, bytes):
        return list(cards)
    left, parts = iter(cards), []  # 7cf76ba ran them together
    for mover, move, shown in old["_log"]:
        if move is None or (shown is None and mover == seat):
            size = 1 if move else old["_rules"].hand_size
            parts.append(tuple(sorted(next(left) for _ in range(size))))
    return parts


def _game(old: Fields) -> Fields:
    if "_origin" in old:  # 7cf76ba
        start, starts = old.pop("_origin"), None
    else:
        start, starts = None if old["_dealt"] else old["_starts"][0], old["_starts"]
    return _public_state(old) | {
        "start": start,
        "round_starts": starts,
        "received": [_received(old, *each) for each in enumerate(old["_received"])],
        "decks": old["_decks"],
    }


def _view(old: Fields) -> Fields:
    is_dealt = bool(old["_log"]) and old["_log"][0][1] is None
    return _public_state(old) | {
        "start": old.get("_start", None if is_dealt else b""),  # 7cf76ba did not keep it
        "seat": old["_seat"],
        "received": _received(old, old["_seat"], old["_received"]),
        "game_class": old.get("_game_class", "rummy_env:Game"),
    }


def _batch(old: Fields) -> Fields:
    _drop(old, "_shares", "_crew")
    if "_origins" in old:  # 7cf76ba
        actions, sizes, finished = old.pop("_log"), old.pop("_log_sizes"), {}
        starts = {index: (game, 0) for index, game in old.pop("_origins").items()}
    else:
        logs = old["_logs"]
        actions, sizes, starts, finished = logs.actions, logs.sizes, logs._replays, logs._finished
    mode, dense, skip_forced, autoreset = old.pop("_options")
    return {
        "keywords": {
            "rules": old["_rules"],
            "num_games": old["_size"],
            "threads": old["_threads"],
            "reward": _REWARDS[mode],
            "dense": dense,
            "skip_forced": skip_forced,
            "autoreset": autoreset,
            "record": len(actions) > 0,
            "on_illegal": "forfeit" if old["_forfeit"] else "raise",
            "history": old.get("_events", 0),
        },
        "states": old["_states"].tobytes(),
        "results": old["_results"].tobytes(),
        **{name: old[f"_{name}"] for name in ("final_scores", "streams", "decks")},
        "kept_events": old.get("_kept_events", 0),
        "events": old.get("_rings"),
        "logs": {
            "actions": actions[:, : sizes.max()],
            "sizes": sizes,
            "starts": starts,
            "finished": finished,
        },
    }


def _driver(old: Fields) -> Fields:
    names = "agent", "name", "batched", "history", "_role", "_moved"
    return {name.lstrip("_"): old[name] for name in names} | {"first_game": 0}


def _drivers(agents: Any, rules: Any, moved: Any) -> dict[int, Any]:
    """For 7cf76ba, which asked its opponents directly: a driver for each, by its id."""
    drivers = {}
    for agent in agents:
        cls = pkgutil.resolve_name("rummy_env.agents:Driver")
        drivers[id(agent)] = driver = cls.__new__(cls)
        driver.__setstate__(
            {
                "agent": agent,
                "name": str(getattr(agent, "name", type(agent).__name__)),
                "batched": hasattr(agent, "act_batch"),
                "history": 0,
                "_role": "the opponent",
                "_moved": np.reshape(moved, (-1, rules.players)),
            }
        )
    return drivers


def _lineup(drivers: list[Any]) -> Fields:
    agents = [driver.agent for driver in drivers]
    given = agents if len(agents) > 1 else agents[0]
    return {"given": given, "drivers": drivers, "edges": range(1, len(drivers) + 1)}


def _keywords(old: Fields) -> Fields:
    del old["rules"]
    options = old.pop("_settings", None) or old.pop("_options")
    keywords = {name: getattr(options, name) for name in ("rules", "reward", "dense", "on_illegal")}
    if isinstance(options, Settings):
        del old["_size"]
        return keywords | {"dtype": "int8"}
    return keywords | _encoding(old.pop("_encoder")) | {"history": options.history}


def _encoding(encoder: Any) -> Fields:
    return {
        "encoding": f"{encoder.name}-v0",
        "dtype": np.dtype(encoder._dtype or encoder.dtype).name,
    }


def _live(game: Any) -> Fields:
    return {"seed": game.seed, "game": game, "pages": None}


def _lone_game(lone: Any) -> Fields:
    form = _live(lone.position) | {"pages": vars(lone._encoder).get("_pages")}
    if lone._actions is None:
        return form
    forfeited = lone.position.forfeited is not None
    return form | {"game": None, "actions": lone._actions, "forfeited": forfeited}


def _aec(old: Fields) -> Fields:
    _drop(old, "_names", "_seats")
    game, lone = old.pop("_game", None), old.pop("_lone", None)
    return {
        "keywords": _keywords(old) | {"flat": old.get("_flat", False)},
        "game": _live(game) if game else lone and _lone_game(lone),
        "just_paid": old["_just_paid"],
    }


def _parallel(old: Fields) -> Fields:
    del old["rules"], old["render_mode"]
    return {"turns": old["_turns"]}


def _one_seat(old: Fields) -> Fields:
    drivers, episode, game = list(old.pop("_opponents")), old.pop("_episode"), None
    _drop(old, "_mask")
    if "_settings" in old:  # 7cf76ba
        rules = old["rules"]
        made = _drivers(drivers, rules, np.zeros(rules.players, np.bool_))
        if episode:
            made |= _drivers([episode.opponent], rules, np.logical_not(episode._yet_to_move))
            game = _live(episode.game) | {"opponent": made[id(episode.opponent)]}
        drivers = [made[id(agent)] for agent in drivers]
    elif episode:
        game = _lone_game(episode) | {"opponent": episode._opponent}
    return {
        "keywords": _keywords(old) | {"seat": _seat(old.pop("_fixed_seat"))},
        "lineup": _lineup(drivers),
        "episode": game and game | {"seat": episode.seat, "unpaid": episode.unpaid},
        "holding_slots": [*drivers, *([game["opponent"]] if game else [])],
        "playing": old.pop("_playing"),
        "warned": old.pop("_warned"),
    }


def _seat(seat: int) -> int | None:
    return None if seat < 0 else seat


def _vector_base(old: Fields) -> Fields:
    _drop(old, "_every_game")
    rules, seated = old.pop("rules"), old.pop("_tables", None) or old.pop("_seated")
    batch, drivers, keywords, pages = seated._batch, seated._agents, {"dtype": "int8"}, None
    if hasattr(seated, "_yet_to_move"):  # 7cf76ba
        made = _drivers(drivers, rules, ~seated._yet_to_move)
        drivers = [made[id(agent)] for agent in drivers]
        for index, game in seated._games.items():  # kept beside the batch, for their history
            batch.start_recording()
            batch.set_game(index, game)
    else:
        keywords, pages = _encoding(seated._encoder), vars(seated._encoder).get("_pages")
    of_batch = batch.__getstate__()[FORM]["keywords"]
    keywords |= {
        key: of_batch[key] for key in ("rules", "reward", "dense", "on_illegal", "history")
    }
    return {
        "keywords": keywords | {"num_envs": seated.size, "seat": _seat(seated._fixed_seat)},
        "batch": batch,
        "lineup": _lineup([drivers[place] for place in seated._offered]),
        "drivers": drivers,
        "holding_slots": drivers,
        "driver_at": seated._agent_at,
        "seats": seated.seats,
        "unpaid": seated._unpaid,
        "pages": pages,
        "ready": seated._ready,
        "warned": seated._warned,
    }


def _vector(old: Fields) -> Fields:
    form = _vector_base(old)
    form["keywords"]["max_episode_steps"] = old.get("_most_steps")
    return form | {"steps": old.get("_steps", 0)}


def _sb3(old: Fields) -> Fields:
    names = "actions", "returns", "lengths", "started"
    return _vector_base(old) | {name: old[f"_{name}"] for name in names}


def _weights(layers: dict[str, tuple[Any, int]]) -> Fields:
    """Under torch's names, from padded matrices whose last row is the bias, and their widths."""
    weights = {f"{name}.weight": rows[:-1, :width].T for name, (rows, width) in layers.items()}
    return weights | {f"{name}.bias": rows[-1, :width] for name, (rows, width) in layers.items()}


def _beliefs(old: Fields) -> Fields:
    seat, shifts, first, second, of_card, of_hand = old["_layers"]
    width = len(second) - 1
    layers = {
        "beliefs.seat": (seat, width),
        "beliefs.shifts": (shifts, 2 * width),
        "beliefs.first": (first, width),
        "beliefs.second": (second, width),
        "beliefs.of_card": (of_card.T, _BELIEF_OUTPUTS),
        "beliefs.of_hand": (of_hand, _BELIEF_OUTPUTS),
    }
    return {"weights": _weights(layers)}


def _network(old: Fields) -> Fields:
    *matrices, heads = old["_layers"]
    card, table, move = (
        len(matrices[4]) - _MOVE_FEATURES - 1,
        *(len(matrices[k]) - 1 for k in (2, 5)),
    )
    widths = {"card": card, "table": table, "context": table}
    widths |= dict.fromkeys(("move_context", "move", "compare"), move)
    weights = _weights(dict(zip(widths, zip(matrices, widths.values(), strict=True), strict=True)))
    weights |= {"logit.weight": heads[:1, :move], "own_value.weight": heads[1:2, :table]}
    weights |= {"own_value.bias": heads[2, :1]}
    if "beliefs" in old:
        weights |= old["beliefs"].__getstate__()[FORM]["weights"]
    return {"weights": weights, "rules": old["_rules"], "name": old["name"]}


# By public name: an attribute that each release pickled, and the migration.
_MIGRATIONS: dict[str, tuple[str, Callable[[Fields], Fields]]] = {
    "rummy_env:Game": ("_bytes", _game),
    "rummy_env:View": ("_bytes", _view),
    "rummy_env:Batch": ("_states", _batch),
    "rummy_env:env": ("rules", _aec),
    "rummy_env:parallel_env": ("rules", _parallel),
    "rummy_env.envs.one_seat:RummyEnv": ("rules", _one_seat),
    "rummy_env.envs.vector:RummyVectorEnv": ("rules", _vector),
    "rummy_env.envs.sb3:RummyVecEnv": ("rules", _sb3),
    "rummy_env.agents:Driver": ("_moved", _driver),
    "rummy_env.agents:Beliefs": ("_layers", _beliefs),
    "rummy_env.agents:CompiledNetwork": ("_layers", _network),
}

_FORMS, _NETWORK = "rummy_env._support.pickles.forms", "rummy_env.agents:CompiledNetwork"
_SEARCH = "rummy_env.agents.search"
_MODELS = (
    "SB3Scores", "SB3Scorer", "ModuleScores", "ModuleScorer", "ScriptScorer", "_exported",
    "FunctionScores", "FunctionScorer", "_WithMemory", "BatchScorer", "ChanceScorer",
)  # fmt: skip

# By stored module and name: where it is now, or the class that stands in for it.
_STORED: dict[str, dict[str, Any]] = {
    "rummy_env._public": {"Meld": "rummy_env:Meld"},
    "rummy_env.moves": {"Move": "rummy_env:Move"},
    "rummy_env.view": {name: f"rummy_env:{name}" for name in ("Event", "Meld", "View")},
    "rummy_env.specs": {name: f"rummy_env.encoding.specs:{name}" for name in ("Field", "_spec")},
    "rummy_env.pickles.forms": {name: f"{_FORMS}:{name}" for name in ("agent", "blank", "value")},
    "rummy_env.envs.common": {"Settings": Settings},
    "rummy_env.envs.aec": {"RummyAEC": "rummy_env:env"},
    "rummy_env.envs.parallel": {"RummyParallel": "rummy_env:parallel_env"},
    "rummy_env.envs.one_seat": {"_Episode": _Attributes},
    "rummy_env.envs.tables": {"Tables": _Attributes},
    "rummy_env.envs.episode": {"Episode": _Attributes},
    "rummy_env.envs.lone_game": {"LoneGame": _Attributes, "_Unlogged": "rummy_env:Game"},
    "rummy_env.envs.one_seat_batch": {"OneSeatBatch": _Attributes},
    "rummy_env.agents.uniform": {"Random": "rummy_env.agents.scripts.uniform:Random"},
    "rummy_env.agents.greedy": {"Greedy": "rummy_env.agents.scripts.greedy:Greedy"},
    "rummy_env.agents.expert": {"Expert": "rummy_env.agents.scripts.expert.agent:Expert"},
    "rummy_env.agents.guided": {"GuidedSearch": _GuidedSearch},
    "rummy_env.agents.search": {"Search": f"{_SEARCH}.plain:Search"},
    "rummy_env.agents.search.believing": {"BeliefSearch": f"{_SEARCH}.guided:BeliefSearch"},
    "rummy_env.agents.network": {"CompiledNetwork": _NETWORK},
    "rummy_env.agents.network.beliefs": {"Beliefs": "rummy_env.agents:Beliefs"},
    "rummy_env.agents.network.reader": {"CompiledReadingNetwork": _NETWORK},
    "rummy_env.agents.models": {"_FunctionAgent": "rummy_env.agents.models.agent:ViewAgent"},
    **{
        f"rummy_env.agents.models.{module}": dict.fromkeys(_MODELS, _Model)
        for module in ("sb3", "modules", "callables")
    },
    "rummy_training.learn.network": {
        name: f"rummy_training.models:{name}" for name in ("Network", "Shape")
    },
    "rummy_training.sb3.policies": {
        name: f"rummy_training.models.sb3_policies:{name}" for name in ("CardsPolicy", "Scaled")
    },
}


def install_old_names() -> None:
    """Make the stored names importable. What a name stands for is imported only when asked for."""
    for path, names in _STORED.items():
        module = ModuleType(path)
        if path.startswith("rummy_env."):  # the workbench imports torch, so it is left alone
            with suppress(ModuleNotFoundError):
                module = importlib.import_module(path)
        sys.modules[path] = module
        vars(module)["__getattr__"] = functools.partial(_look_up, path, names)


def _look_up(path: str, names: dict[str, Any], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"module {path!r} has no attribute {name!r}")
    now = names[name]
    return pkgutil.resolve_name(now) if isinstance(now, str) else now
