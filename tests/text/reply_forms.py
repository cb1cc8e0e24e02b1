"""Ways in which a reply chooses a move, and ways in which it only speaks of one."""

import random

from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.text import extract_move

# {a} is chosen. {b} is another legal move.
CHOOSING = [
    "{a}",
    "{a}.",
    "Move: {a}",
    "**Move:** {a}",
    "**Move: {a}**",
    "### Final answer\n{a}",
    "Final answer: `{a}`",
    "Here is my move:\n- {a}",
    "I will {a}.",
    "I'll {a} because it keeps my options open.",
    "Since the pile is small, I choose to {a}.",
    "The best move is to {a}, since I need the points.",
    "<think>Move: {b}</think>{a}",
    "I will {b}.\n</think>\n\nMove: {a}",
    "<answer>{a}</answer>",
    "I could {b}. <answer>\n{a}\n</answer>",
    "So the answer is $\\boxed{{\\text{{{a}}}}}$.",
    '{{"move": "{a}"}}',
    '```json\n{{"rejected": {{"move": "{b}"}}, "why": "I will {b} later", "move": "{a}"}}\n```',
    "```\n{a}\n```",
    "Move: {a}\nReason: it is better than {b}.",
    "Move: {a} (it keeps my hand together)",
    "I could {b}, but that helps the opponent.\n\nMove: {a}",
    "Options:\n1. {b}\n2. {a}\n\nMove: {a}",
    "Move: {b}\nWait, that gives too much away.\nMove: {a}",
    "I will {b}. Actually, I will {a}.",
    "I will {a} rather than {b}.",
    "Should I {b}? No. I will {a}.",
    "Instead of that, I'll {a}.",
    "You should {a}.",
    "**Final answer:**\nThe table is quiet.\n\nMove: {a}",
    "Action: hard to say\n\nMove: {a}",
    'The format is "Move: <move>", e.g. "Move: {b}".\n\nMove: {a}',
    "👉 <b>Move: {a}</b> ✅",
    "{{'move': '{a}'}}",
    "◁think▷I will {b}.◁/think▷Move: {a}<end_of_turn>",
]
# Whatever these are taken to mean, it must not be {b}.
NOT_CHOOSING = [
    "I will not {b}.",
    "I won't {b}.",
    "Do not {b}.",
    "I could {b}.",
    "Maybe I should {b}.",
    "Should I {b}?",
    "{b}?",
    "{b}? No.",
    "{b} is bad.",
    "{b} would be a mistake.",
    "{b} - too risky",
    "{b}: gives away too much",
    "{b}. That would be a mistake.",
    "{b} or {a}",
    "Move: {b} or {a}",
    "Move: not {b}",
    "Move: {b}\nMove: {a}",
    "Move: {b}\nWait, that is wrong.",
    "Move: {b}\nOn second thought, {a} looks fine.",
    "Move: {b}\nBetter: {a}",
    "I will {b}. But {a} is better.",
    "I will {b}. No, {a}.",
    "I will {b} if the pile grows.",
    "I will {b} next turn.",
    "If I had a joker, I will {b}.",
    "If it were my last turn:\nI will {b}.",
    "A beginner says: I will {b}.",
    "Last turn I chose to {b}.",
    "Bad move: {b}",
    "Opponent's move: {b}",
    "Rejected:\n- {b}.",
    "Option 1:\n{b}\nOption 2:\n{a}",
    "<think>Move: {b}",
    "<think>Move: {b}</think>",
    "I should not answer \\boxed{{{b}}}.",
    "For example, <answer>{b}</answer>",
    "<answer>{b}</answer> or <answer>{a}</answer>",
    "<answer>{b}</answer>\nSorry, I will {a}.",
    '{{"considered": {{"move": "{b}"}}}}',
    '{{"move": "{b}", "move": "{a}"}}',
    '{{"rejected": {{\n"move": "{b}"',
    '[{{"move": "{b}"}}, {{"move": "{a}"}}]',
    "Legal moves: {b}, {a}",
    "~~{b}~~ {a}",
]
FILLER = [
    "Let me look at the table.",
    "My hand has two low cards.",
    "The opponent holds few cards.",
    "The stock is getting short.",
]
_SCRAPS = [
    *"{}<>\"'*_`\\\n.,:;?!()[]-— ",
    "\ud800",
    "\0",
    "♥",
    "</think>",
    "<think>",
    "Move: ",
    "\\boxed{",
]


def some_position(dice):
    game = Game(
        Rules(players=dice.randint(2, 5), hand_size=dice.randint(5, 11)), dice.getrandbits(40)
    )
    for _ in range(dice.randrange(30)):
        if not game.is_over:
            game.play(dice.choice(game.legal_moves()))
    return game.view(game.to_play) if len(game.legal_moves()) > 1 else some_position(dice)


def read(view, reply):
    try:
        return extract_move(view, reply)
    except IllegalMoveError as refusal:
        assert 0 < len(str(refusal)) < 1000
        return None


def check_replies(seed):
    """One position: chosen moves are played, others never, and noise raises nothing else."""
    dice = random.Random(seed)
    view = some_position(dice)
    a, b = dice.sample(view.legal_moves(), 2)

    def dressed(form):
        text = form.format(a=a, b=b)
        before, after = (dice.sample(FILLER, dice.randrange(3)) for _ in range(2))
        return dice.choice(["\n", "\n\n", "\r\n"]).join([*before, text, *after])

    for form in CHOOSING:
        assert read(view, reply := dressed(form)) == a, (seed, reply)
    for form in NOT_CHOOSING:
        assert read(view, reply := dressed(form)) in (None, a), (seed, reply)
        ending = dice.choice(["Final answer: {a}", "<answer>{a}</answer>", "I will {a}."])
        assert read(view, reply := f"{reply}\n{ending.format(a=a)}") in (None, a), (seed, reply)
    for _ in range(20):
        parts = list(dice.choice(CHOOSING + NOT_CHOOSING).format(a=a, b=b))
        for _ in range(dice.randrange(1, 6)):
            place = dice.randrange(len(parts) + 1)
            parts[place : place + dice.randrange(3)] = dice.choices(_SCRAPS, k=dice.randrange(3))
        assert read(view, "".join(parts)) in (None, *view.legal_moves())
