"""What every environment shares: its keywords, spaces, seeds, checked moves and rendering."""

import os
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import logger, spaces

from rummy_env import files
from rummy_env.checks import MAX_SEED, whole
from rummy_env.encoding.planes_v0.write import observe_game
from rummy_env.engine import single
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.deal import next_seed
from rummy_env.engine.play import GIVE_UP
from rummy_env.engine.reward import reward_mode
from rummy_env.engine.state import Array
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.rules import Rules
from rummy_env.specs import spec

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2

RulesSource = Rules | str | os.PathLike[str] | None
_KEYWORDS = (
    "rules",
    "reward",
    "dense",
    "on_illegal",
    "render_mode",
    "opponent",
    "seat",
    "autoreset_mode",
)


class Settings(NamedTuple):
    """The keywords that all environments take, checked."""

    rules: Rules
    reward: str
    dense: bool
    mode: int
    on_illegal: str

    @classmethod
    def checked(
        cls,
        rules: RulesSource,
        fields: Mapping[str, Any],
        reward: str,
        dense: bool,
        on_illegal: str,
    ) -> "Settings":
        known = list(Rules().to_dict())
        for name in fields:
            if name not in known:
                others = [keyword for keyword in _KEYWORDS if keyword != name]
                raise TypeError(f"unknown keyword {name!r}; {files.nearest(name, known + others)}")
        if not isinstance(on_illegal, str) or on_illegal not in ("raise", "forfeit"):
            raise ValueError(f"on_illegal must be 'raise' or 'forfeit', not {on_illegal!r}")
        if not isinstance(dense, bool):
            raise TypeError(f"dense must be True or False, not {reprlib.repr(dense)}")
        chosen = Rules(**fields) if rules is None else Rules.load(rules, **fields)
        return cls(chosen, reward, dense, reward_mode(reward, dense), on_illegal)


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise ValueError(f"render_mode must be None or one of {RENDER_MODES}, not {render_mode!r}")
    return render_mode


def observation_space(rules: Rules, state: bool = False) -> spaces.Box:
    return spaces.Box(*spec(rules).bounds(state), dtype=np.int8)


def action_space() -> spaces.Discrete:
    return spaces.Discrete(ACTIONS)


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


def play(game: Game, action: Any, settings: Settings) -> list[float] | None:
    """Check and play an action. Return each seat's reward, if any is due."""
    if type(action) is np.int64:  # the usual case, and `whole` would take a microsecond
        action = int(action)
    if type(action) is not int or not 0 <= action < ACTIONS:
        action = checked_action(action)
    if game._allows(action):
        return game._play(action, settings.mode, settings.dense)
    if settings.on_illegal == "forfeit":
        return game._step(GIVE_UP, settings.mode, settings.dense)
    raise IllegalMoveError(f"seat {game.to_play} cannot play {why_masked(game, action)}")


def checked_action(action: Any) -> int:
    try:
        return whole("an action", action, 0, ACTIONS - 1)
    except ValueError as error:
        raise IllegalMoveError(str(error)) from None


def why_masked(game: Game, action: int) -> str:
    try:
        game.parse(str(game.move(action)))
    except IllegalMoveError as error:
        return f"action {action}: {error}"
    return f"action {action}: it is masked"


def observe(game: Game, seat: int, size: int) -> Array:
    observation = np.empty(size, np.int8)
    observe_game(game._state, seat, observation)
    return observation


def action_mask(game: Game, seat: int) -> Array:
    if seat != game.to_play:
        return np.zeros(ACTIONS, np.int8)
    mask = np.empty(ACTIONS, np.int8)
    single.legal_mask(game._legal, mask)
    return mask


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
