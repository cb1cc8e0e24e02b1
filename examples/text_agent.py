"""Any function from a prompt to a reply is an agent.

`reply` is a few scripted lines in a model's place. For a served model, name `llm:MODEL` instead.
"""

import re

import rummy_training
from rummy_env.text import TextAgent


def reply(prompt):
    offered = re.search("Legal moves: (.*)", prompt)[1].split(", ")
    if "draw" in offered and "refused" not in prompt:
        return "I will take the top two cards."  # often illegal, which shows the second try
    plays = [move for move in offered if move.startswith(("meld", "layoff", "draw"))]
    return f"Move: {(plays or offered)[0]}"


if __name__ == "__main__":
    agent = TextAgent(reply)
    print(rummy_training.evaluate(agent, "greedy", deals=5, retries=2, on_illegal="forfeit"))
