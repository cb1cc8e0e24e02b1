"""`rummy hint`."""

import secrets
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rummy_env.agents.pricing import GUIDE
from rummy_env.record import load_game
from rummy_env.render.scene import scene_of
from rummy_env.render.text import scene_text
from rummy_training.cli.options import Several
from rummy_training.play.advice import Adviser
from rummy_training.play.positions import recorded_position, typed_position
from rummy_training.play.review import price_list
from rummy_training.play.text_style import Colour, terminal_style

# Cards may follow their option without quotes.
Cards = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]


def hint(
    record: Path | None = None,
    /,
    *stray: Annotated[str, Parameter(show=False)],
    move: int | None = None,
    hand: Cards = None,
    pile: Cards = None,
    meld: Several = (),
    others: str | None = None,
    drawn: Annotated[bool, Parameter(negative=())] = False,
    melded: bool | None = None,
    owed: str | None = None,
    taken: str | None = None,
    points: str | None = None,
    totals: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    round: int = 1,
    rules: str | None = None,
    agent: str = GUIDE,
    sample: Annotated[bool, Parameter(negative=())] = False,
    prices: Annotated[bool, Parameter(negative=())] = False,
    colour: Colour = None,
    unicode: bool | None = None,
) -> None:
    """Rank the legal moves of a position that you type, or of one in a record.

    For example:

        rummy hint --hand "8S 8D 2C" --pile "8H KC 3S QD" --others 4

        rummy hint rummy-1.json --move 12 --agent search

    Args:
        record: A game's record, in place of a typed position.
        move: The record's move to ask about, numbered as in `rummy replay`. By default, the next.
        hand: Your cards.
        pile: The discard pile, bottom to top.
        meld: A meld on the table, such as "5H X=6H 7H". Repeat it for each, oldest first.
        others: The others' hand sizes, clockwise from you, such as 7,5. It sets the number of
            players.
        drawn: You have drawn or taken already, and are to meld or discard.
        melded: Whether you have made a meld in this round, where lay-offs must wait for one.
        owed: The deepest of several cards that you just took, if you have yet to play it.
        taken: The card that you just took alone from the pile.
        points: What each player has melded this round, you first, such as 15,0.
        totals: Each player's total in a match, you first.
        round: The round of a match, from 1.
        rules: A preset's name or a TOML file. By default, one round.
        agent: The agent to ask. One with beliefs also says which cards it expects in each hand.
        sample: The agent draws its move from its probabilities, afresh each time.
        prices: Also show the points that each move loses, as `rummy review` prices them.
        colour: By default, on where the terminal has it and NO_COLOR is not set.
        unicode: Suit symbols. By default, on in a UTF-8 terminal.
    """
    style = terminal_style(colour, unicode)
    typed = {"others": others, "owed": owed, "taken": taken, "points": points, "totals": totals}
    if stray or (record is not None and hand and not record.suffix):
        raise ValueError(
            f"{str(record)!r} belongs to no option: put quotes around a value that has spaces, "
            'as in --meld "5H 6H 7H"'
        )
    if record is not None:
        given = hand, pile, rules, melded, *typed.values()
        if meld or drawn or round != 1 or any(value is not None for value in given):
            raise ValueError("give a record or a typed position, not both")
        game, played = recorded_position(load_game(record), move)
        scene = scene_of(game).seen_by(game.to_play)
    elif hand is None or move is not None:
        raise ValueError("give a position with --hand and --pile, or a record with --move")
    else:
        rules = "round" if rules is None else rules
        game = typed_position(
            rules, " ".join(hand), " ".join(pile or ()), meld, drawn, melded, round, **typed
        )
        played, scene = None, scene_of(game.view(0))
    # With one fixed seed, every position would get the same end of its distribution.
    adviser = Adviser(agent, game.rules, secrets.randbits(31) if sample else 0, sample)
    opinion = adviser.opinion(game.view(game.to_play))
    print(scene_text(scene, style), opinion.text(style, scene), sep="\n\n")
    if prices and not opinion.forced:
        print("", price_list(game.view(game.to_play), style, played), sep="\n")
    if played is not None:
        print(style.paragraph(f"The move played was {played}."))
