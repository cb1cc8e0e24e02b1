"""An agent that reads the table as text and answers in words, as a language model would.

`reply` is a few scripted lines in the model's place. Pass your own function of a prompt instead.
"""

import rummy_training
from rummy_env import IllegalMoveError


def reply(prompt):
    offered = prompt.split("Legal moves:\n")[1].split("\n\n")[0].splitlines()
    if "draw" in offered and "Refused" not in prompt:
        return "Take 2"  # often illegal, which shows the second try
    plays = [move for move in offered if move.startswith(("meld", "layoff", "draw"))]
    return (plays or offered[-1:])[0].lower()


class TextAgent:
    """A bad answer raises, so that `retries` and `on_illegal` deal with it, and count it."""

    def __init__(self, ask):
        self.ask, self.refusals = ask, {}

    def act(self, view):
        prompt = "\n\n".join(
            [
                view.rules.describe(),
                str(view),
                "Legal moves:\n" + "\n".join(map(str, view.legal_moves())),
                "Answer with one move and nothing else.",
            ]
        )
        answer = self.ask(prompt + self.refusals.pop(prompt, ""))
        try:
            return view.parse(answer)
        except IllegalMoveError as reason:
            self.refusals[prompt] = f"\n\nRefused: {reason}. Try again."  # for the next try
            raise


if __name__ == "__main__":
    agent = TextAgent(reply)
    print(rummy_training.evaluate(agent, "greedy", deals=5, retries=2, on_illegal="forfeit"))
