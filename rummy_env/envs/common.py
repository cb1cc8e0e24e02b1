"""What every environment shares: its keywords, attributes, spaces, seeds and rendering."""

import difflib
import hashlib
import math
import os
import reprlib
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium import logger, spaces

from rummy_env._support import files
from rummy_env._support.checks import MAX_SEED, whole
from rummy_env._support.pickles import Pickled, name_of
from rummy_env.encoding import Encoder, find_encoding
from rummy_env.encoding.specs import Spec, spec
from rummy_env.game import Game
from rummy_env.options import OPTIONS
from rummy_env.rules import Rules

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2

RulesSource = Rules | Mapping[str, Any] | str | os.PathLike[str] | None
_OPTIONS = "rules", "reward", "dense", "on_illegal", "encoding", "dtype", "history"
ATTRIBUTES = "rules", "reward", "dense", "on_illegal", "encoding", "partner", *OPTIONS
_KEYWORDS = (
    *_OPTIONS, "render_mode", "opponent", "seat", "partner", "autoreset_mode", "flat",
    "max_episode_steps",
)  # fmt: skip


class Options:
    """The keywords that all environments take. `more` holds fields of `Rules`.

    Those that are also a `Batch`'s are left for it to check.
    """

    def __init__(
        self,
        rules: RulesSource = None,
        reward: str = "margin",
        dense: bool = False,
        on_illegal: str = "forfeit",
        **more: Any,
    ) -> None:
        self.reward, self.dense, self.on_illegal = reward, dense, on_illegal
        self.encoding = find_encoding(name := more.pop("encoding", "planes"))
        dtype, self.history = more.pop("dtype", None), more.pop("history", 0)
        for key in more:
            if key not in OPTIONS:
                others = [keyword for keyword in _KEYWORDS if keyword != key]
                # In Python's own words, which TorchRL looks for when it probes for a keyword.
                advice = files.nearest(key, [*OPTIONS, *others, "threads"])
                if key == "threads":
                    advice = "only the vector environments take it, in their own vectorization mode"
                raise TypeError(f"got an unexpected keyword argument {key!r}; {advice}")
        if isinstance(rules, Mapping):  # as it comes back from JSON
            rules = Rules.from_dict(rules)
        if more or not isinstance(rules, Rules):
            rules = Rules(**more) if rules is None else Rules.load(rules, **more)
        self.rules, self.spec = rules, spec(rules, name)
        self.dtype = _checked_dtype(dtype, self.spec)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        """From `keywords()`, beside which an environment's own are ignored."""
        return cls(**{name: keywords[name] for name in _OPTIONS if name in keywords})

    def keywords(self) -> dict[str, Any]:
        """Those that make these options again."""
        return {name: getattr(self, name) for name in _OPTIONS} | {
            "encoding": f"{self.encoding.name}-{self.encoding.version}",
            "dtype": np.dtype(self.dtype).name,
        }

    def encoder(self, size: int = 1) -> Encoder:
        return self.encoding(self.rules, size, self.dtype)

    def observation_space(self, state: bool = False) -> spaces.Box:
        dtype = np.int8 if state else self.dtype
        low, high = self.spec.bounds(state)
        space = spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)
        if self.rules.house_rules:  # the planes lack them, and a library gives a policy only this
            vars(space)["rules"] = self.rules
        return space

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.spec.num_actions)


class EnvBase(Pickled):
    """Its keywords are attributes, which refuse a change that would have no effect."""

    rules: Rules
    _games: Any

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))  # shallow, as for any object
        return twin


def _keyword(name: str) -> property:
    def read(env: EnvBase) -> Any:
        if name in vars(env):
            return vars(env)[name]
        options = env._games.options
        if name == "encoding":
            return options.encoding.name
        if name == "partner":
            return env._games.partner and env._games.partner.agent
        return getattr(options if hasattr(options, name) else options.rules, name)

    def write(env: EnvBase, value: Any) -> None:
        if not isinstance(name_of(type(env)), str):  # a subclass may have its own use for the name
            vars(env)[name] = value
        elif value != read(env):
            raise AttributeError(f"{name} is fixed: make a new environment to change it")

    return property(read, write)


for _name in ATTRIBUTES:
    setattr(EnvBase, _name, _keyword(_name))


def _checked_dtype(given: Any, shown: Spec) -> Any:
    """By default float32: a wrapper that scales int8 would round nearly all of it to 0."""
    try:
        dtype = np.dtype(np.float32 if given is None else given)
    except TypeError:
        dtype = np.dtype(object)
    if dtype.kind not in ("f", own := np.dtype(shown.dtype).kind):
        kinds = "a float" if own == "f" else "a float or a signed integer"
        raise ValueError(f"dtype must be {kinds} type on the {shown.encoding}, not {given!r}")
    return dtype.type


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise ValueError(f"render_mode must be None or one of {RENDER_MODES}, not {render_mode!r}")
    return render_mode


def checked_seed(seed: Any) -> int:
    """Gymnasium admits a seed of any size."""
    return whole("seed", seed, 0, math.inf)  # type: ignore[arg-type]


def deal_seed(seed: Any) -> int:
    """The seed of the `Game` that an environment deals: itself, or a hash if it is too large."""
    seed = checked_seed(seed)
    if seed <= MAX_SEED:
        return seed
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8]) >> 1


def stacked_decks(options: Mapping[str, Any] | None) -> Any:
    """The one option of `reset`. The libraries' tests require that others are ignored."""
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {reprlib.repr(options)}")
    for key in options or ():
        if key != "decks" and difflib.get_close_matches(str(key).lower(), ["decks"]):
            warnings.warn(f"reset ignores the option {key!r}; did you mean 'decks'?", stacklevel=3)
    return None if options is None else options.get("decks")


def render(game: Game, seat: int, mode: str | None) -> Any:
    """The table as one seat sees it, so that a frame is safe to show to that seat's agent."""
    if mode is None:
        logger.warn("render() does nothing, since the environment was given no render_mode")
    elif mode == "human":
        print(game.view(seat), end="\n\n")
    elif mode == "ansi":
        return str(game.view(seat))
    else:
        from rummy_env.render.picture import table_picture

        return table_picture(game.view(seat))
    return None
