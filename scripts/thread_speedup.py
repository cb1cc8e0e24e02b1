"""How much threads speed up an agent that waits: python scripts/thread_speedup.py"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

from rummy_env import Move, View
from rummy_training import evaluate, load_agent


class Waiter:
    """Plays as `greedy` after a wait, as an agent behind a web service would."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._greedy = seconds, load_agent("greedy")
        self.waits: list[float] = []

    def act(self, view: View) -> Move:
        time.sleep(self._seconds)
        self.waits.append(self._seconds)
        return self._greedy.act(view)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=100)
    parser.add_argument("--threads", type=int, default=32)
    parser.add_argument("--wait", type=float, default=0.05, help="seconds a move")
    args = parser.parse_args()
    evaluate(Waiter(0), "expert", deals=2)  # loads the kernels
    seconds, results = [], []
    with ThreadPoolExecutor(args.threads) as threads:
        for name, executor in ((f"{args.threads} threads", threads), ("no executor", None)):
            agent, began = Waiter(args.wait), time.perf_counter()
            results.append(evaluate(agent, deals=args.deals, executor=executor))
            seconds.append(time.perf_counter() - began)
            waited = sum(agent.waits)
            print(f"{name}: {seconds[-1]:.1f} s for {waited:.1f} s of waiting", flush=True)
    same = "the same" if results[0].to_json() == results[1].to_json() else "DIFFERENT"
    print(f"{seconds[1] / seconds[0]:.1f} times faster, with {same} results")


if __name__ == "__main__":
    main()
