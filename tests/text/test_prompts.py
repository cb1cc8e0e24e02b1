"""Prompts are frozen and show no hidden card, and `TextEnv` plays the real game."""

import itertools
import pickle
import random
import re
import sys
from pathlib import Path

import gymnasium
import pytest
from chat_server import last_legal, legal_in
from reply_forms import some_position

from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.agents import Pricer, scripted_agent
from rummy_env.text import TextEnv, extract_move, prompt

PINNED = Path(__file__).with_name("prompts-v1.txt")
FORMS = [{"compact": c, "legal_moves": m} for c, m in itertools.product([False, True], repeat=2)]


def some_prompts():
    texts = []
    for rules, moves in ((Rules(), 17), (Rules.load("pagat", players=3, max_turns=9), 40)):
        game, agent = Game(rules, 5), scripted_agent("greedy", rules)
        for _ in range(moves):
            game.play(agent.act(game.view(game.to_play)))
        texts += [prompt(game.view(game.to_play), **form) for form in FORMS]
    return "\n=====\n".join(texts) + "\n"


def test_version_1_is_frozen():
    assert some_prompts() == PINNED.read_text()
    with pytest.raises(ValueError, match="only version"):
        prompt(Game(seed=1).view(0), version=2)
    with pytest.raises(TypeError, match="needs a View"):
        prompt(Game(seed=1))


@pytest.mark.parametrize("seed", range(20))
def test_hidden_cards_change_no_prompt_and_each_listed_move_can_be_answered(seed):
    view = some_position(random.Random(seed))
    other = view.sample_game(seed, history=True).view(view.seat)
    assert [prompt(view, **f) for f in FORMS] == [prompt(other, **f) for f in FORMS]
    for compact in (False, True):
        listed = legal_in(prompt(view, compact=compact))
        assert [extract_move(view, f"Move: {move}") for move in listed] == view.legal_moves()
    assert all(f"{event.move}" in prompt(view) for event in view.history if event.move)


@pytest.mark.parametrize("options", [{}, {"players": 3, "target": 60, "dense": True}])
def test_an_episode_is_the_gymnasium_environments_without_its_forced_moves(options):
    env = TextEnv(**options)
    twin = gymnasium.make("rummy_env/Rummy-v0", opponent="training-v1", **options).unwrapped
    for seed in range(5):
        (text, info), total, calls, over = env.reset(seed=seed), 0, 0, False
        while not over:
            assert len(legal_in(text)) > 1
            text, reward, over, _, info = env.step(last_legal(text))
            total, calls = total + reward, calls + 1
        (_, other), expected, over = twin.reset(seed=seed), 0, False
        while not over:
            _, reward, over, _, other = twin.step(other["action_mask"].nonzero()[0][-1])
            expected += reward
        assert env.game.moves == twin.game.moves and total == pytest.approx(expected)
        assert (info["calls"], info["refused"], info["opponent"]) == (calls, 0, other["opponent"])


@pytest.mark.parametrize("reward", ["margin", "price"])
def test_illegal_answers_are_asked_again_and_then_follow_the_policy(reward):
    envs = {
        policy: TextEnv(opponent="greedy", seat=0, retries=1, on_illegal=policy, reward=reward)
        for policy in ("forfeit", "random", "raise")
    }
    for env in envs.values():
        first, _ = env.reset(seed=1)
        again, paid, over, _, info = env.step("Move: discard X")
        assert again.startswith(first) and info["refusal"] in again
        assert (paid, over, info["refused"], env.game.moves) == (0, False, 1, [])
    _, paid, over, _, info = envs["forfeit"].step("")
    assert over and info["forfeited"] and info["refused"] == 2 and paid < -4
    _, _, over, _, info = envs["random"].step("")
    assert not over and info["random_moves"] == 1 and info["move"] in legal_in(first)
    with pytest.raises(IllegalMoveError):
        envs["raise"].step("")
    assert envs["raise"].step("draw")[4]["move"] == "draw"


def test_deals_with_nothing_to_decide_are_counted_with_their_reward():
    options = {"opponent": "greedy", "hand_size": 3, "seat": 1, "final_discard": False}
    env, twin = TextEnv(**options), gymnasium.make("rummy_env/Rummy-v0", **options).unwrapped
    infos = [(env.reset(seed=seed)[1], twin.reset(seed=seed)[1]) for seed in range(60)]
    assert any(own["skipped"] and own["skipped_reward"] < 0 for own, _ in infos)
    for own, other in infos:
        assert own["skipped"] >= other["skipped"]
        assert own["skipped"] > other["skipped"] or own["skipped_reward"] == other["skipped_reward"]


def test_earlier_prompts_change_no_later_one():
    rng, rules = random.Random(0), Rules(players=3, target=9000, max_rounds=2, max_turns=9)
    games = [Game(rules, 1)]
    for step in range(200):
        game = rng.choice(games)
        if not game.is_over:
            view = game.view(game.to_play)
            assert prompt(view) == prompt(view) == prompt(pickle.loads(pickle.dumps(view)))
            if step % 50 == 10:
                games += [game.copy(), view.sample_game(step, history=True)]
            game.play(rng.choice(view.legal_moves()))


def total_reward(env, seed, answer):
    (text, _), total, over = env.reset(seed=seed), 0, False
    while not over:
        text, reward, over, _, _ = env.step(answer(text))
        total += reward
    return total


@pytest.mark.parametrize(
    "options",
    [
        {"rules": "pagat"},
        {"rules": "pagat", "reward": "score"},
        {"reward": "price", "max_turns": 30},
    ],
)
def test_a_forfeit_pays_less_than_bad_legal_play(options):
    env = TextEnv(retries=0, **options)
    for seed in (1, 2):
        scripts = [lambda text: legal_in(text)[0], last_legal]
        worst = min(total_reward(env, seed, script) for script in scripts)
        assert total_reward(env, seed, lambda _: "no idea") < worst


def test_a_prompt_tells_this_rounds_history_and_reads_no_earlier_round():
    def calls_and_prompt(view):
        calls = []
        prompt(pickle.loads(pickle.dumps(view)))  # fills the caches, but for this log
        sys.setprofile(lambda *_: calls.append(None))
        try:
            text = prompt(view)
        finally:
            sys.setprofile(None)
        return len(calls), text

    game, costs = Game(Rules(target=10_000, max_turns=4), seed=1), {}
    while not game.is_over:
        view = game.view(game.to_play)
        if view.round_number in (10, 100) and view.turns_left == 1 and view.phase == "play":
            costs[view.round_number], text = calls_and_prompt(view)
            events = [e for e in view.history if e.move and e.round_number == view.round_number]
            told = [f"{e.move} ({e.cards[0]})" if e.cards else str(e.move) for e in events]
            assert re.findall(r"(?:draw|discard \w+)(?: \(\w+\))?", text.split("\n\n")[3]) == told
        game.play("draw" if game.phase == "draw" else f"discard {view.hand[0]}")
    assert costs[100] < 1.2 * costs[10]


def test_a_priced_reward_is_what_the_move_loses():
    env = TextEnv(opponent="greedy", seat=0, reward="price")
    env.reset(seed=next(s for s in itertools.count() if Game(seed=s).pile == ("X",)))
    (price,) = Pricer(Rules()).prices(env.view, ["draw"])
    assert price.loss > 10 and 100 * env.step("draw")[1] == pytest.approx(-price.loss, abs=10)


if __name__ == "__main__":
    sys.stdout.write(some_prompts())
