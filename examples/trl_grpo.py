"""Train a language model on priced positions, with TRL's GRPO. Tested on TRL 1.20.

    rummy positions --seed 1 --count 300 --out train.json
    python examples/trl_grpo.py train.json --out tuned

A small model never answers in the right form, so all its rewards are equal and teach nothing. A
short supervised start on the best moves mends that.
"""

import argparse

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from rummy_env import IllegalMoveError
from rummy_env.text import extract_move, prompt
from rummy_training import load_positions

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REFUSED = 30  # points, which is more than any move loses in a set of `rummy positions`


def dataset_of(positions):
    rows = [
        {
            "prompt": [{"role": "user", "content": prompt(each.view, compact=True)}],
            "completion": [
                {"role": "assistant", "content": f"Move: {min(each.losses, key=each.losses.get)}"}
            ],
            "place": place,
        }
        for place, each in enumerate(positions)
    ]
    return Dataset.from_list(rows)


def reward_for(positions):
    def points(completion, position):
        try:
            return -position.losses[extract_move(position.view, completion[-1]["content"])]
        except IllegalMoveError:
            return -REFUSED

    def points_lost(completions, place, **_):
        return [points(each, positions[k]) for each, k in zip(completions, place, strict=True)]

    return points_lost


def train(model, tokenizer, positions, out, start_steps, steps):
    data = dataset_of(positions)
    shared = {"output_dir": out, "save_strategy": "no", "report_to": "none", "logging_steps": 5}
    shared |= {"gradient_checkpointing": False, "bf16": torch.cuda.is_available()}
    if start_steps:
        config = SFTConfig(
            max_steps=start_steps, per_device_train_batch_size=2, learning_rate=2e-4, **shared
        )
        SFTTrainer(model, config, train_dataset=data, processing_class=tokenizer).train()
    config = GRPOConfig(
        max_steps=steps,
        num_generations=4,
        per_device_train_batch_size=4,
        max_completion_length=24,
        learning_rate=1e-5,
        **shared,
    )
    data = data.remove_columns("completion")
    trainer = GRPOTrainer(model, reward_for(positions), config, data, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    return trainer.state.log_history


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("positions", help="a file from `rummy positions`")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--out", default="tuned")
    parser.add_argument("--start-steps", type=int, default=100, help="supervised; 0 for none")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    train(
        AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32),
        AutoTokenizer.from_pretrained(args.model),
        load_positions(args.positions),
        args.out,
        args.start_steps,
        args.steps,
    )
