"""Users' agents for the tests of measuring, good and bad, as `arena_agents:NAME`."""

import contextlib
import multiprocessing
import os
import random
import signal
import zlib
from collections import Counter

import numpy as np

from rummy_env.agents import scripted_agent


class Wanderer:
    """Has only `act`, and draws on its seed."""

    identity = "wanderer"

    def __init__(self, rules, seed):
        self.rng = random.Random(seed)

    def act(self, view):
        return self.rng.choice(view.legal_moves())


class Greedy:
    """Plays as `greedy` does, but game by game, and answers in words."""

    identity = "greedy in words"

    def __init__(self, rules, seed):
        self.bot = scripted_agent("greedy", rules, seed)

    def act(self, view):
        return str(self.bot.act(view))


class Chatty(Greedy):
    def act(self, view):
        print("thinking")
        return super().act(view)


class Crasher(Greedy):
    def act(self, view):
        if len(view.pile) == 3:
            raise KeyError("three")
        return super().act(view)


class Mended(Greedy):
    """Fails until a file exists."""

    def __init__(self, rules, file):
        super().__init__(rules, 0)
        self.file = file

    def act(self, view):
        self.file.stat()
        return super().act(view)


class Overreacher(Greedy):
    def act(self, view):
        return "take 50"


class Mute(Greedy):
    def act(self, view):
        return None


class Quitter(Greedy):
    def act(self, view):
        raise SystemExit(0)


class Dier(Greedy):
    """Ends any worker in which it plays."""

    def act(self, view):
        if multiprocessing.parent_process() is not None:
            os._exit(1)
        return super().act(view)


class Batched(Greedy):
    """Answers for a batch with `answer(greedy's actions, observations, masks)`."""

    def __init__(self, rules, answer):
        super().__init__(rules, 0)
        self.answer = answer

    def act_batch(self, observations, masks, *, slots=None, first=None):
        return self.answer(np.array(self.bot.act_batch(observations, masks)), observations, masks)


def ranker(sign):
    """A function that prefers the last legal action or the first, and says which it is."""

    def scores(observations, masks):
        return sign * np.arange(masks.shape[1]) * masks

    scores.identity = f"ranker {sign}"
    return scores


def nothing(rules, seed):
    return None


class Garbler(Greedy):
    """Garbles its answer in about one position in twenty, the first `times` that it is asked."""

    def __init__(self, rules, seed, times=10**9):
        super().__init__(rules, seed)
        self.times, self.asked = times, Counter()

    def act(self, view):
        position = view.observation.tobytes()
        if zlib.crc32(position) % 20 == 0:
            self.asked[position] += 1
            if self.asked[position] % (self.times + 1):
                return "I would like to draw, perhaps"
        return super().act(view)


class Signaller(Greedy):
    """Sends the command the signal in $SIGNAL, as its third block of games begins."""

    made = 0

    def __init__(self, rules, seed):
        super().__init__(rules, seed)
        Signaller.made += 1
        if Signaller.made == 6:  # one to check the name, and then one for each seating
            signal.raise_signal(getattr(signal, os.environ["SIGNAL"]))


class Assassin(Greedy):
    """Kills the first worker that makes it and can take away the file $ONCE."""

    def __init__(self, rules, seed):
        super().__init__(rules, seed)
        if multiprocessing.parent_process() is not None:
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.environ["ONCE"])
                os._exit(1)
