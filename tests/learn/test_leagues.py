"""Pools and weights as the opponents of either trainer."""

import pytest
from tiny_runs import both_trainers, command, resume, train

from rummy_env.agents import POOLS
from rummy_training import runs, score
from rummy_training.learn.config import Config
from rummy_training.learn.games import AGENT, Games
from rummy_training.run_files import read_facts
from rummy_training.runs.config import build_config
from rummy_training.sb3.config import Config as Sb3Config

pytestmark = pytest.mark.usefixtures("plain_curves")


def against(trainer, opponent):
    if trainer == "sb3":
        return {"opponent": opponent, "num_envs": 64, "steps": 1500}
    return {
        "opponents": opponent,
        "opponent_share": 1,
        "snapshot_share": 0,
        "games": 64,
        "steps": 1500,
    }


def rewards(folder):
    row = [row for row in runs.read_log(folder) if "episode_reward" in row][-1]
    return {key.partition("/")[2]: row[key] for key in row if key.startswith("episode_reward/")}


@both_trainers
def test_the_log_has_each_member_of_a_pool(trainer, tmp_path):
    run = train(trainer, tmp_path, **against(trainer, "training-v1"), baselines=["training-v1"])
    assert set(rewards(run)) == set(read_facts(run)["trained_against"]) == {*POOLS["training-v1"]}
    assert "margin/training-v1" in runs.read_log(run)[-1]
    assert score(run, deals=2).flags == ()


@both_trainers
def test_weights_keep_their_paths_through_a_resume(trainer, tmp_path):
    rival = train(trainer, tmp_path / "Rival")
    weights = {rival: 1, "random": 2, "expert": 2, "greedy": 0}
    run = train(trainer, tmp_path / "run", **against(trainer, weights) | {"max_turns": 6})
    found = rewards(resume(trainer, run, steps=4000))
    assert set(found) == {str(rival), "random", "expert"}
    assert found["random"] > found["expert"]


def test_self_play_deals_out_its_games_by_weight():
    config = Config(opponents={"greedy": 1, "expert": 3}, opponent_share=0.5, games=160)
    games = Games(config, config.rules, range(160), slice(0, 160), 0, 0)
    assert [(games.opponents == AGENT + place).sum() for place in (0, 1)] == [20, 60]


@both_trainers
def test_a_bad_weight_is_refused_before_the_run(trainer, tmp_path, capsys):
    key = "opponent" if trainer == "sb3" else "opponents"
    assert command(trainer, tmp_path / "run", f"--set={key}={{greedy=-1}}") == 1
    assert command(trainer, tmp_path / "run", f'--set={key}={{"greedy": 1}}') == 1
    assert "weight of 'greedy'" in (errors := capsys.readouterr().err) and "with = and" in errors
    assert not (tmp_path / "run").exists()


@both_trainers
def test_meeting_a_test_opponent_is_flagged(trainer, tmp_path):
    met = against(trainer, ["greedy", "hoarder-v1"]) | {"steps": 100}
    flags = score(train(trainer, tmp_path, **met, baselines=["test-v1"]), deals=2).flags
    assert "was trained against hoarder-v1, so" in flags[0]
    assert f"was selected against {', '.join(POOLS['test-v1'])}" in flags[1]


def test_sb3_trains_against_the_pool_unless_a_preset_names_another():
    assert Sb3Config().opponent == "training-v1"
    named = [build_config(Sb3Config, name, {}).opponent for name in ("sb3-menu", "sb3")]
    assert named == ["greedy", "random"]
