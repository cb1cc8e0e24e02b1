"""What every environment shares: its keywords, spaces, seeds, checked moves and rendering."""

import os
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import logger, spaces

from rummy_env import files
from rummy_env.batch import why_masked
from rummy_env.checks import MAX_SEED, switch, whole
from rummy_env.encoding import NO_MOVE, Encoder, find_encoding
from rummy_env.engine.deal import next_seed
from rummy_env.engine.play import GIVE_UP
from rummy_env.engine.reward import reward_mode
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.rules import Rules
from rummy_env.specs import spec

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2

RulesSource = Rules | str | os.PathLike[str] | None
_KEYWORDS = (
    "rules", "reward", "dense", "on_illegal", "render_mode", "encoding", "opponent", "seat",
    "autoreset_mode",
)  # fmt: skip


class Options:
    """The keywords that all environments take, checked. `more` holds the rest, such as rules."""

    def __init__(
        self, rules: RulesSource, reward: str, dense: bool, on_illegal: str, more: dict[str, Any]
    ) -> None:
        self.encoding = find_encoding(name := more.pop("encoding", "planes"))
        known = list(Rules().to_dict())
        for key in more:
            if key not in known:
                others = [keyword for keyword in _KEYWORDS if keyword != key]
                raise TypeError(f"unknown keyword {key!r}; {files.nearest(key, known + others)}")
        if not isinstance(on_illegal, str) or on_illegal not in ("raise", "forfeit"):
            raise ValueError(f"on_illegal must be 'raise' or 'forfeit', not {on_illegal!r}")
        self.reward, self.dense, self.on_illegal = reward, switch("dense", dense), on_illegal
        self.mode = reward_mode(reward, dense)
        self.rules = Rules(**more) if rules is None else Rules.load(rules, **more)
        self.spec = spec(self.rules, name)

    def observation_space(self, state: bool = False) -> spaces.Box:
        low, high = self.spec.bounds(state)
        return spaces.Box(low, high, dtype=low.dtype.type)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.spec.num_actions)


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise ValueError(f"render_mode must be None or one of {RENDER_MODES}, not {render_mode!r}")
    return render_mode


def fresh_seed() -> int:
    """A seed from the system, small enough for any JSON reader to keep exactly."""
    return int.from_bytes(os.urandom(6))


def episode_seed(seed: int | None, last: Game | None) -> int:
    """The seed given to `reset`, else the one that follows the last episode's."""
    if seed is not None:
        return whole("seed", seed, 0, MAX_SEED)
    return fresh_seed() if last is None else next_seed(last.seed)


def stacked_decks(options: Mapping[str, Any] | None) -> Any:
    """The one option of `reset`. The libraries' tests require that others are ignored."""
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {reprlib.repr(options)}")
    return None if options is None else options.get("decks")


def play(game: Game, action: Any, options: Options, encoder: Encoder) -> list[float] | None:
    """Check and play a learner's action. Return each seat's reward, if any is due."""
    if type(action) is np.int64:  # the usual case, and `whole` would take a microsecond
        action = int(action)
    if type(action) is not int or not 0 <= action < encoder.num_actions:
        try:
            action = whole("an action", action, 0, encoder.num_actions - 1)
        except ValueError as error:
            raise IllegalMoveError(str(error)) from None
    action = encoder._decode(game._state, game._legal, action)
    if action == NO_MOVE:
        return None
    if game._allows(action):
        return game._play(action, options.mode, options.dense)
    if options.on_illegal == "forfeit":
        return game._step(GIVE_UP, options.mode, options.dense)
    reason = why_masked(game, action)
    raise IllegalMoveError(f"seat {game.to_play} cannot play action {action}: {reason}")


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
