"""Cards as people write them, in moves, positions and decks."""

import contextlib
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import Game, IllegalMoveError, Move, Rules
from rummy_env.cards import CARD_TEXTS
from rummy_env.game.card_text import card_readings, read_cards
from rummy_env.game.moves import readings

SPELLINGS = [
    "9sTsJs", "9♠10♠J♠", "[9s, Ts, Js]", "S9 ST SJ", "9S-10S-JS", "♠9♠10♠J", "9s – 10s – js",
    "['9S', 'TS', 'JS']", "(9S;TS;JS)", "9s-j", "9-JS", "**9S TS JS**", "９Ｓ ＴＳ ＪＳ",
]  # fmt: skip


def holding(hand, melds=(), pile="2D", phase="play", **rules):
    return Game.from_position(Rules(**rules), [hand, "2H"], pile, melds, phase=phase)


def line(game, text):
    return ", ".join(map(str, game.view(0).parse_line(text)))


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_place_that_reads_cards_reads_every_spelling(text):
    cards = ("9S", "TS", "JS")
    assert Move.parse(f"meld {text}").cards == cards
    assert holding(text).hands[0] == holding("2C", pile=text).pile == cards
    assert holding("2C", [text]).melds[0].cards == cards
    assert Game.from_position(Rules(), [7, 7], stock_top=text).stock[:3] == cards


def test_a_deck_and_single_cards_take_the_same_spellings():
    written = "".join(card.lower().replace("t", "10") for card in CARD_TEXTS) + " *"
    assert Game(decks=[written]).stock == Game(decks=[[*CARD_TEXTS, "X"]]).stock
    game = Game.from_position(Rules(), [["♠10", "*"], 7], phase="play", taken="s10")
    assert (game.hands[0], game.taken) == (("TS", "X"), "TS")
    with pytest.raises(ValueError, match="'9S TS' is not a card"):
        holding(["9S TS"])


@pytest.mark.parametrize("hand", ["9S TS 4D *", "* 9S TS 4D", "9S * TS 4D", '"9S TS 4D *".'])
def test_a_star_in_a_hand_is_a_joker(hand):
    assert holding(hand).hands[0] == ("4D", "9S", "TS", "X")


@pytest.mark.parametrize("hand", ["9S TS*", "*9S TS*", "9S **", "9S ?", "9S _", "9S -", "X(9H)"])
def test_a_mark_that_could_be_a_card_is_never_dropped(hand):
    with pytest.raises(ValueError, match="is not a card"):
        holding(hand)


@pytest.mark.parametrize(
    "text", ["meld 9S TS JS *=QS", "**meld 9S TS JS *=QS**", "* meld 9S TS JS *=QS"]
)
def test_a_star_in_a_move_is_a_joker(text):
    game = holding("9S TS JS X 2C")
    assert line(game, text) == "meld 9S TS JS, layoff X=QS high"
    with pytest.raises(IllegalMoveError, match="say which.*X=8S.*X=QS"):
        line(game, text.replace("=QS", ""))


@pytest.mark.parametrize("text", ["**draw**", "*draw*", "* draw", "**Draw.**", "`**draw**`"])
def test_markdown_around_a_move_is_dropped(text):
    assert Move.parse(text) == Move("draw")
    assert Move.parse(text.lower().replace("draw", "discard 9c")).cards == ("9C",)


@pytest.mark.parametrize("text", ["9c-q", "9C-QC", "9C - QC", "QC-9C", "C9-CQ", "9C-JC QC"])
def test_a_range_is_a_run(text):
    assert line(holding("9C TC JC QC 2C"), f"meld {text}") == "meld 9C TC JC, layoff QC high"
    assert str(holding("2C", [text]).melds[0]) == "9C TC JC QC"


def test_an_ace_is_low_at_the_start_of_a_range_and_high_at_its_end():
    assert [str(Move.parse(f"meld {text}")) for text in ("ac-3", "qc-a")] == [
        "meld AC 2C 3C",
        "meld QC KC AC",
    ]


def test_a_dash_that_could_be_either_gets_a_message():
    with pytest.raises(ValueError, match="could mark a range or separate"):
        holding("9C-QC")
    with pytest.raises(IllegalMoveError, match="say which you mean"):
        line(holding("5H 6H 7H X 2C"), "meld 5H-7H X")
    assert holding("9C-QD 2S-5S-9S").hand_sizes[0] == 5


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("layoff 4h 3h", "layoff 4H low, layoff 3H low"),
        ("layoff 3h 4h low", "layoff 4H low, layoff 3H low"),
        ("layoff 9h, 8h", "layoff 8H high, layoff 9H high"),  # 8H on the set would strand 9H
        ("layoff x 9h", "layoff X=8H high, layoff 9H high"),
        ("layoff 8h-10h", "layoff 8H high, layoff 9H high, layoff TH high"),
    ],
)
def test_several_cards_are_laid_off_in_an_order_that_fits(text, moves):
    assert line(holding("3H 4H 8H 9H TH X 2C", ["5H 6H 7H", "8C 8D 8S"]), text) == moves


def test_several_layoffs_are_refused_whole():
    game = holding("3H 4H 8H X 2C", ["5H 6H 7H", "8C 8D 8S"])
    for text, reason in [("layoff 4h 2c", "2C.*no meld"), ("layoff 4h 8h", "say which you mean")]:
        with pytest.raises(IllegalMoveError, match=reason):
            line(game, text)
    with pytest.raises(IllegalMoveError, match="a lay-off is one card"):
        game.play("layoff 4h 3h")
    with pytest.raises(IllegalMoveError, match="seat 0's turn"):
        game.view(1).parse_line("layoff 4h 3h")


def test_a_take_may_name_its_deepest_card():
    game = holding("8S 8D 2C", pile="8H KC 3S QD", phase="draw")
    assert (line(game, "take 8h"), line(game, "Take Q♦")) == ("take 4", "take 1")
    assert game.action_id("take 8h") == game.action_id("take 4")
    for text, reason in [("take kc", "'take 3' is illegal"), ("take 9h", "holds no 9H")]:
        with pytest.raises(IllegalMoveError, match=reason):
            game.play(text)
    with pytest.raises(IllegalMoveError, match="'take 2' or 'take 4'"):
        holding("8S 8D 2C", pile="8H KC 8H QD", phase="draw", packs=2).play("take 8h")
    with pytest.raises(IllegalMoveError, match="depends on the pile"):
        Move.parse("take 8h")


def test_a_run_from_ace_to_ace_keeps_its_joker_where_it_is_written():
    run = "X=AH 2H 3H 4H 5H 6H 7H 8H 9H TH JH QH KH AH"
    assert str(holding("2C", [run], packs=2).melds[0]) == run


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("layoff joker as 4H", "layoff X=4H low"),
        ("layoff joker as 4h", "layoff X=4H low"),
        ("LAYOFF JOKER AS 4H", "layoff X=4H low"),
        ("**Lay off x as the 4♥ low**", "layoff X=4H low"),
        ("layoff joker as 9", "layoff X=9 set"),
        ("layoff 8H as high", "layoff 8H high"),
        ("layoff 8h as high", "layoff 8H high"),
        ("meld 2S 3S joker as 4S", "meld 2S 3S X=4S"),
        ("meld 2s 3s joker as as", "meld X=AS 2S 3S"),
        ("meld 2s joker as 3s as", "meld AS 2S X=3S"),
        ("*layoff* 8H", "layoff 8H high"),
        ("**Discard** 8H", "discard 8H"),
        ("*meld* as 2s 3s", "meld AS 2S 3S"),
        ("meld as 2S 3S", "meld AS 2S 3S"),
        ("meld x as 2s", "meld AS 2S X=3S"),
        ("discard as", "discard AS"),
    ],
)
def test_a_word_is_a_card_only_where_nothing_else_is_meant(text, moves):
    game = holding("AS 2S 3S 8H X KC", ["5H 6H 7H", "9C 9D 9S"])
    assert line(game, text) == str(game.view(0).parse(text)) == moves


def test_as_is_a_word_among_capitals_even_where_the_ace_would_fit():
    game = holding("AS 4H X 2C", ["5H 6H 7H", "2S 3S 4S"])
    assert line(game, "layoff joker as 4H") == "layoff X=4H low"
    assert line(game, "layoff 4H as low") == "layoff 4H low"
    assert line(game, "layoff AS 4H") == line(game, "layoff as 4h") != line(game, "layoff 4H")
    with pytest.raises(IllegalMoveError, match="say which you mean: 'layoff X=4H low' or .*AS"):
        line(game, "layoff joker as 4h")
    for text in ("5H 6H joker as 7H", "5h 6h joker as 7h"):
        assert str(Move.parse(f"meld {text}")) == "meld 5H 6H X=7H"
        assert str(holding("2C", [text]).melds[0]) == "5H 6H X=7H"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("8H as 4H", "'as' could be a word or stand for AS"),
        ("ah, 8H", "'ah' could be a word or stand for AH"),
        ("8h asks", "'asks' could be a word or stand for AS KS"),
        ("Cast 8H", "'Cast' could be a word or stand for AC TS"),
        ("8H jokers", "'JOKERS' is not a card"),
        ("\n* 8H\n* 4H", "bullet"),
        ("4H\n- 8H", "bullet"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(text, cause):
    game = holding("AS AH KS 4H 8H X 2C", ["5H 6H 7H", "2S 3S 4S"])
    for read in (holding, lambda _: Game(decks=[text]), lambda _: line(game, f"layoff {text}")):
        with pytest.raises(ValueError, match=cause):
            read(text)


@pytest.mark.parametrize("text", ["*layoff 8H *", "*layoff 8H,*", "layoff* 8H", "**layoff* 8H"])
def test_a_star_that_could_be_emphasis_is_no_joker(text):
    with pytest.raises(IllegalMoveError, match="could be emphasis or a joker"):
        line(holding("8H X 2C", ["5H 6H 7H"]), text)


def spell(card, style):
    if card == "X":
        return ["X", "joker", "🃏"][style % 3]
    rank = card[0].replace("T", "10") if style & 1 else card[0]
    suit = "♣♦♥♠"["CDHS".index(card[1])] if style & 2 else card[1].lower()
    return suit + rank if style & 4 else rank + suit


SEEDED = settings(max_examples=300, deadline=None, derandomize=True, database=None)


@SEEDED
@given(
    st.lists(st.sampled_from(CARD_TEXTS), max_size=8),
    st.integers(0, 7),
    st.sampled_from(["", " ", ",", ", ", "-", " - ", ";", "\t"]),
    st.sampled_from(["{}", "[{}]", '"{}"', " {}.", "`{}`"]),
)
def test_cards_in_any_style_are_read_back(cards, style, gap, frame):
    text = frame.format(gap.join(spell(card, style) for card in cards))
    assert card_readings(text)[0] == tuple(cards)


PIECES = [
    *[
        "9S",
        "TS",
        "10♥",
        "AC",
        "QC",
        "S9",
        "X",
        "*",
        "**",
        "joker",
        "9",
        "S",
        "?",
        "[",
        "]",
        "(",
        ")",
        "'",
        ".",
        ",",
        "-",
    ],
    " ",
    " ",
    " ",
    " ",
]


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_accepted_text_keeps_every_card_that_it_names(text):
    plain = text.replace("10", "T").replace("♥", "H").replace("joker", "X")
    stars = len(re.findall(r"(?<!\*)\*(?!\*)", plain))
    named = Counter(re.findall("[9TAQ]", plain)) + Counter(X=plain.count("X") + stars)
    with contextlib.suppress(ValueError):
        for cards in card_readings(text):
            assert not named - Counter(card[0] for card in cards)
            assert not Counter(re.findall("[CHS]", plain)) - Counter(card[1:] for card in cards)
            assert "-" in text or len(cards) == named.total()


WORDS = "as ah ad ha has Had sad ads ash xs ask Asks cast Hack sack sax haha ha-ha at a that jokers"
FRAMES = ["{} {}", "*{} {}*", "**{} {}**", "*{}* {}", "**{}** {}", "* {} {}", "`{} {}`", "{} *{}*"]


@SEEDED
@given(
    st.lists(st.sampled_from(["4H", "8H", "TC", "X=9H"]), min_size=1, max_size=3, unique=True),
    st.lists(st.sampled_from(WORDS.split()), max_size=2),
    st.sampled_from(FRAMES),
    st.randoms(use_true_random=False),
)
def test_words_and_markdown_add_no_card(cards, words, frame, random):
    mixed = [*cards, *words]
    random.shuffle(mixed)
    text, faces = " ".join(mixed), sorted(card.partition("=")[0] for card in cards)
    with contextlib.suppress(ValueError):
        assert sorted(read_cards(text)) == sorted(cards)
    with contextlib.suppress(IllegalMoveError):
        for moves in readings(frame.format("layoff", text)):
            assert sorted(move.cards[0].partition("=")[0] for move in moves) == faces


@SEEDED
@given(st.lists(st.sampled_from(["X", "AS", "AH", "AD", "KS", "4H"]), max_size=6), st.booleans())
def test_a_hand_in_one_case_is_all_cards(cards, is_lower):
    text = " ".join(cards).replace("X", "JOKER")
    assert read_cards(text.lower() if is_lower else text) == tuple(cards)
