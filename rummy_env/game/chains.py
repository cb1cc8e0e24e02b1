"""The log of a game, as an immutable linked list.

Copies and views share it, so making one takes the same time however long the game has run.
"""

from collections.abc import Iterable, Iterator
from typing import Any

Chain = tuple[Any, Any] | None
"""The latest item and the chain before it; None is empty."""


def backwards(chain: Chain) -> Iterator[Any]:
    while chain:
        item, chain = chain
        yield item


def in_order(chain: Chain) -> list[Any]:
    return list(backwards(chain))[::-1]


def chain_of(items: Iterable[Any]) -> Chain:
    chain: Chain = None
    for item in items:
        chain = item, chain
    return chain
