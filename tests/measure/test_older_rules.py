"""A file written before a rule existed lacks that field, and means its default."""

import json
import warnings
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from rummy_env import Rules
from rummy_training import checkpoint, evaluate

SAMPLES = Path(__file__).parents[1] / "samples"


def without_rediscard(rules):
    return {rule: value for rule, value in rules.items() if rule != "rediscard"}


def test_a_checkpoint_still_knows_the_rules_that_it_trained_on(tmp_path):
    source, file = checkpoint.find(SAMPLES / "run-selfplay-v1"), tmp_path / "old.safetensors"
    header, mixed = checkpoint.read_header(source), Rules(max_turns=4)
    header["rules"] = without_rediscard(header["rules"])
    header["mixed_rules"] = [header["rules"], without_rediscard(mixed.to_dict())]
    save_file(load_file(source), file, {"rummy": json.dumps(header)})
    with warnings.catch_warnings(action="error"):
        assert evaluate(file, "greedy", mixed, 2).mismatches == {}
    with pytest.warns(UserWarning, match="rediscard=False"):
        results = evaluate(file, "greedy", Rules(rediscard=True), 2)
    assert results.mismatches == {str(file): {"rediscard": False}}


def test_finished_deals_still_resume(tmp_path):
    file = tmp_path / "deals.jsonl"
    whole = evaluate("greedy", "random", deals=2, resume=file)
    first, rest = file.read_text().split("\n", 1)
    header = json.loads(first)
    text = json.dumps(header | {"rules": without_rediscard(header["rules"])}) + "\n" + rest
    file.write_text(text)
    assert evaluate("greedy", "random", deals=2, resume=file).to_json() == whole.to_json()
    assert file.read_text() == text
    with pytest.raises(ValueError, match="rediscard=False, not True"):
        evaluate("greedy", "random", Rules(rediscard=True), 2, resume=file)
