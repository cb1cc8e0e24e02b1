"""The TRL and verifiers examples. `make test-llm` runs these in an environment of their own."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from chat_server import last_legal, serving

from rummy_env.text import TextEnv
from rummy_training import load_positions

EXAMPLES = Path(__file__).parents[2] / "examples"
# TRL would otherwise report each trainer to the model hub.
os.environ["HF_HUB_OFFLINE"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def test_verifiers_gets_each_rounds_margin(monkeypatch, tmp_path):
    with serving(monkeypatch) as server:
        command = [Path(sys.executable).with_name("vf-eval"), "verifiers_rummy", "--no-push"]
        command += ["--model", "m", "-n", "3", "--client.base-url", server.url, "--no-rich"]
        command += ["--client.api-key-var", "OPENAI_API_KEY"]
        path = os.pathsep.join([str((EXAMPLES / "verifiers_rummy.py").parent), *sys.path])
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True)
    (file,) = tmp_path.rglob("traces.jsonl")
    episodes = list(map(json.loads, file.read_text().splitlines()))
    assert len(episodes) == 3
    for episode in episodes:
        env, margin, over = TextEnv(), 0, False
        text, _ = env.reset(seed=episode["task"]["data"]["seed"])
        while not over:
            text, reward, over, _, _ = env.step(last_legal(text))
            margin += reward
        assert episode["traces"][0]["rewards"]["margin"]["score"] == pytest.approx(margin)


def test_grpo_is_paid_each_moves_price_and_trains(tmp_path):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    example = runpy.run_path(str(EXAMPLES / "trl_grpo.py"))
    positions = [each for each in load_positions() if each.kind == "draw or take"][:8]
    (move, loss), reward = max(positions[3].losses.items()), example["reward_for"](positions)
    replies = [[{"content": text}] for text in (f"I will {move}.", "Hello")]
    assert reward(replies, place=[3, 3]) == [-loss, -30]

    # A tiny model that reads words, so that nothing is downloaded.
    words = ["<end>", "?", "Move:", "draw", "take", *map(str, range(1, 20))]
    core = Tokenizer(models.WordLevel({word: k for k, word in enumerate(words)}, "?"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>", pad_token="<end>")
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }} <end> {% endfor %}"
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 1}
    config = LlamaConfig(vocab_size=len(words), num_attention_heads=2, eos_token_id=0, **sizes)
    log = example["train"](LlamaForCausalLM(config), tokenizer, positions, str(tmp_path), 300, 10)
    rows = [row for row in log if "reward" in row]
    assert rows[-1]["reward"] > -25 and all(row["reward_std"] > 0 for row in rows)
