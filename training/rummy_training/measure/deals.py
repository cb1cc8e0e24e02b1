"""Which deals are played, and under what conditions."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from rummy_env import Rules
from rummy_env._support.checks import MAX_SEED, switch, whole

Progress = Callable[[str, int, int], None]
"""Called with a label, the deals played and the deals expected."""

DEFAULT_DEALS = 1000
LEAST_DEALS = 2  # one deal gives no interval
MAX_DEALS = 10_000_000
_MAX_RETRIES = 1000


def derived_seed(*parts: object) -> int:
    """A seed for one purpose. Hashing keeps nearby seeds, and training, on other deals."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 2


def deal_seed(seed: int, deal: int) -> int:
    return derived_seed("deal", seed, deal)


def checked_deals(deals: int) -> int:
    return whole("deals", deals, LEAST_DEALS, MAX_DEALS)


@dataclass(eq=False)
class Conditions:
    """All that a deal's outcome depends on, beside the agents. The names are `evaluate`'s."""

    rules: Rules
    seed: int
    on_illegal: str = "raise"
    retries: int = 0
    adjust_luck: bool = False
    keep_games: int = 0
    price_moves: bool = False

    def __post_init__(self) -> None:
        if self.on_illegal not in ("raise", "forfeit", "random"):
            raise ValueError(
                f"on_illegal must be 'raise', 'forfeit' or 'random', not {self.on_illegal!r}"
            )
        self.seed = whole("seed", self.seed, 0, MAX_SEED)
        self.retries = whole("retries", self.retries, 0, _MAX_RETRIES)
        self.adjust_luck = switch("adjust_luck", self.adjust_luck)
        self.keep_games = whole("the number of games to keep", self.keep_games, 0, MAX_DEALS)
        self.price_moves = switch("price_moves", self.price_moves)
