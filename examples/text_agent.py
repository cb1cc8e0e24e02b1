"""An agent that reads the table as text and answers in words, as a language model would.

`reply` is a few scripted lines in the model's place. Pass your own function of a prompt instead.
"""

from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.agents import scripted_agent


def reply(prompt):
    offered = prompt.split("Legal moves:\n")[1].split("\n\n")[0].splitlines()
    if "draw" in offered and "Refused" not in prompt:
        return "Take 2"  # often illegal, which shows the second try
    plays = [move for move in offered if move.startswith(("meld", "layoff", "draw"))]
    return (plays or offered[-1:])[0].lower()


class TextAgent:
    def __init__(self, ask, tries=3):
        self.ask, self.tries = ask, tries

    def act(self, view):
        legal = view.legal_moves()
        prompt = "\n\n".join(
            [
                view.rules.describe(),
                str(view),
                "Legal moves:\n" + "\n".join(map(str, legal)),
                "Answer with one move and nothing else.",
            ]
        )
        for _ in range(self.tries):
            try:
                return view.parse(self.ask(prompt))
            except IllegalMoveError as reason:
                prompt += f"\n\nRefused: {reason}. Try again."
        return legal[0]


if __name__ == "__main__":
    game = Game(Rules(), seed=3)
    agents = [TextAgent(reply), scripted_agent("greedy", game.rules)]
    while not game.is_over:
        game.play(agents[game.to_play].act(game.view(game.to_play)))
    print(*game.view(0).history, sep="\n")
    print("scores:", game.scores)
