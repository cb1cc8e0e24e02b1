"""Ways in which a reply chooses a move, and ways in which it only speaks of one."""

import random

from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.text import extract_move

# {a} is chosen. {b} is another legal move. These must be the whole reply.
WHOLE = [
    "{a}",
    "{a}.",
    "**{a}**",
    "I will {a}.",
    "I’ll {a}!",
    "```\n{a}\n```",
    "```text\n{a}\n```",
]
# Any text may come before these.
ENDINGS = [
    "Move: {a}",
    "move: {a}.",
    "MOVE:{a}",
    "Move：{a}。",
    "Move: <{a}>",
    '"Move: {a}"',
    "**Move:** {a}",
    "**Move**: `{a}`",
    "**Move: {a}**",
    "### Move: **{a}**",
    "The 7H fits, Move: {a}",
    "Move: I will {a}.",
    "```\nMove: {a}\n```",
    "<b>Move: {a}</b>",
    "Move: {a}<|im_end|>",
    "Options:\n1. {b}\n2. {a}\n\nMove: {a}",
    "Move: {b}\nWait, that gives too much away.\nMove: {a}",
    'The format is "Move: <move>", e.g. "Move: {b}".\n\nMove: {a}',
    "<answer>{a}</answer>",
    "<move>Move: {a}</move>",
    "<answer>{b}</answer> No. <answer>\n{a}\n</answer>",
    "So the answer is $\\boxed{{\\text{{{a}}}}}$.",
    "<answer>\\boxed{{{a}}}</answer>",
    '{{"move": "{a}"}}',
    '{{"move": "{b}"}} Or rather: {{"action": "{a}"}}',
    '```json\n{{"reasoning": "I will {b} later {{", "move": "{a}"}}\n```',
]
THOUGHTS = [
    ("<think>", "</think>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
]
REFUSED = [
    "I will not {b}.",
    "I could {b}.",
    "Should I {b}?",
    "{b}?",
    "{b} is bad.",
    "{b} - too risky",
    "{b}. That would be a mistake.",
    "{b} or {a}",
    "{b}\n{a}",
    "I will {b} if the pile grows.",
    "I will {b}. No, {a}.",
    "If it were my last turn:\nI will {b}.",
    "Move: {b} or {a}",
    "Move: {b} or Move: {a}",
    "Move: {b}, then {a}",
    "Move: not {b}",
    "Move: {b}?",
    "Move: {b} (illegal)",
    "Move: {b}\nWait, that is wrong.",
    "Move: {b}\nNein, doch lieber {a}.",
    "Move: {b}\n不对",
    "Bad move: {b}",
    "Opponent's move: {b}",
    "Remove: {b}",
    "Rejected:\n- {b}.",
    "Option 1:\n{b}\nOption 2:\n{a}",
    "<monologue>\nMove: {b}",
    "<answer>{b}",
    "<rejected>{b}</rejected>",
    "<answer>{b} or {a}</answer>",
    "<answer>{b}</answer>\nSorry, I will {a}.",
    "\\boxed{{{b}}} is wrong",
    '{{"considered": {{"move": "{b}"}}}}',
    '{{"move": "{b}", "move": "{a}"}}',
    '{{"move": "{b}", "legal": false}}',
    '{{"legal": false, "move": "{b}"}}',
    '{{"rejected": {{"move": "{b}"}}',
    '{{"why": oops, "rejected": {{"move": "{b}"}}',
    '{{"move": "{b}"}} is wrong {{}}',
    '[{{"move": "{a}"}}, {{"move": "{b}"}}]',
    "Legal moves: {b}, {a}",
    "~~{b}~~",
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


def some_position(rng):
    game = Game(Rules(players=rng.randint(2, 5), hand_size=rng.randint(5, 11)), rng.getrandbits(40))
    for _ in range(rng.randrange(30)):
        if not game.is_over:
            game.play(rng.choice(game.legal_moves()))
    return game.view(game.to_play) if len(game.legal_moves()) > 1 else some_position(rng)


def read(view, reply):
    try:
        return extract_move(view, reply)
    except IllegalMoveError as refusal:
        assert 0 < len(str(refusal)) < 1000
        return None


def check_replies(seed):
    """One position: chosen moves are played, others never, and noise raises nothing else."""
    rng = random.Random(seed)
    view = some_position(rng)
    a, b = rng.sample(view.legal_moves(), 2)

    def dressed(form):
        lines = [*rng.sample(FILLER, rng.randrange(3)), form.format(a=a, b=b)]
        return rng.choice(["\n", "\n\n", "\r\n"]).join(lines) + rng.choice(["", " ", "\n"])

    for reply in [*(form.format(a=a) for form in WHOLE), *map(dressed, ENDINGS)]:
        begin, end = rng.choice(THOUGHTS)
        assert read(view, reply) == read(view, f"{begin}Move: {b}{end}{reply}") == a, (seed, reply)
        assert read(view, f"Move: {b}{end}\n\n{reply}") == a, (seed, reply)
        for thinking in (begin + reply, begin + reply + end, f"{reply}\n{rng.choice(FILLER)}"):
            assert read(view, thinking) is None, (seed, thinking)
    for form in REFUSED:
        assert read(view, reply := form.format(a=a, b=b)) is None, (seed, reply)
    for _ in range(20):
        parts = list(rng.choice(WHOLE + ENDINGS + REFUSED).format(a=a, b=b))
        for _ in range(rng.randrange(1, 6)):
            place = rng.randrange(len(parts) + 1)
            parts[place : place + rng.randrange(3)] = rng.choices(_SCRAPS, k=rng.randrange(3))
        assert read(view, "".join(parts)) in (None, *view.legal_moves())
