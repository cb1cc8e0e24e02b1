"""The arrays of events, the hidden state and the outcomes agree with the game."""

import gymnasium
import numpy as np
import pytest

import rummy_env
from env_players import pick, pick_each, play_one_seat, quick_win_deck
from rummy_env import Batch, Rules, spec
from rummy_env.cards import CARD_TEXTS

ID = "rummy_env/Rummy-v0"
RULES = Rules(players=3, target=500, max_turns=7, max_rounds=3)


def expected(view, events):
    """The rows, from the view's history in words."""
    rows, layout, players = [[-1] * 6] * events, spec(), view.rules.players
    for event in (event for event in view.history if event.move or event.seat is None):
        cards = [CARD_TEXTS.index(card) for card in event.cards]
        if event.move is None:
            kind, seat = len(layout.kinds), (event.round_number - 1) % players
        elif event.move.kind == "take":
            kind, seat, cards = layout.kinds.index("take"), event.seat, cards[:1]
        else:
            action, seat = view.action_id(event.move), event.seat
            kind, cards = layout.action_kinds[action], layout.action_cards[action].tolist()
        depth = event.move.depth if event.move else 0
        rows.append([kind, (seat - view.seat) % players, *[*cards, -1, -1][:3], depth])
    return rows[-events:]


@pytest.mark.parametrize("events", [1, 5, 16])
@pytest.mark.parametrize("options", [{}, {"skip_forced": True}, {"record": False}])
def test_a_batchs_events(events, options):
    batch = Batch(RULES, 3, history=events, **{"record": True} | options)
    twin = Batch(RULES, 3, **options | {"record": True})
    for _ in range(90):
        assert batch.history().tolist() == [expected(twin.view(i), events) for i in range(3)]
        assert batch.history(1)[2].tolist() == expected(twin.view(2, 1), events)
        actions = batch.sample_actions()
        batch.step(actions), twin.step(actions)
    assert twin.view(1, 2).recent_events(events).tolist() == expected(twin.view(1, 2), events)
    batch.set_game(0, twin.game(1))
    assert batch.history()[0].tolist() == expected(twin.view(1), events)


def test_every_environments_events():
    dice, aec = np.random.default_rng(0), rummy_env.parallel_env(RULES, history=12)
    seen, _ = aec.reset(seed=0)
    while aec.agents:
        assert aec.history("player_2").tolist() == expected(aec.game.view(2), 12)
        mover = f"player_{aec.game.to_play}"
        seen = aec.step({mover: pick(seen[mover]["action_mask"], dice)})[0]
    keywords = {"rules": RULES, "history": 12}
    env, sb3 = gymnasium.make(ID, **keywords), rummy_env.sb3_vec_env(1, **keywords)
    envs = gymnasium.make_vec(ID, 1, autoreset_mode="SameStep", **keywords)
    env.reset(seed=1), envs.reset(seed=1), sb3.seed(1), sb3.reset()
    hands = spec(RULES).state["hands"]
    for _ in range(60):
        rows = expected(env.game.view(env.seat), 12)
        assert env.history().tolist() == envs.history()[0].tolist() == rows
        assert sb3.env_method("history")[0].tolist() == rows
        for states in (envs.states(), sb3.states()):
            held = np.repeat(CARD_TEXTS, states[0, hands.slice].reshape(hands.shape)[1])
            assert tuple(held) == env.game.hands[(env.seat + 1) % 3]
        actions = pick_each(envs.action_masks(), dice)
        envs.step(actions), sb3.step(actions)
        if env.step(actions[0])[2]:
            env.reset()


def test_history_must_be_asked_for():
    env = gymnasium.make(ID)
    env.reset()
    for call in (env.history, Batch(num_games=1).history):
        with pytest.raises(ValueError, match="history=N"):
            call()


def test_the_info_says_how_the_round_went():
    env = gymnasium.make(ID, seat=0)
    _, info = env.reset(seed=0, options={"decks": [quick_win_deck(1)]})
    assert (info["melded"], info["caught"], info["went_out"]) == (0, 0, -1)
    env.step(env.game.action_id("draw"))
    *_, over, _, info = env.step(env.game.action_id("discard TS"))
    assert over and (info["melded"], info["caught"], info["went_out"]) == (0, 55, 1)
    env.reset(seed=5)
    info = play_one_seat(env)[-1][-1]
    assert info["melded"] == env.game.points[0] > 0
    assert info["melded"] - info["caught"] == env.game.scores[0]
