"""What the commands that play agents against each other share."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

if TYPE_CHECKING:
    from rummy_env import Rules
    from rummy_training.measure import deals

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Several = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]
Changes = Annotated[tuple[str, ...], Parameter(name="--set", negative=(), show_default=False)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Playing:
    """How the games are played.

    Args:
        sample: Draw each move from a network's or a model's probabilities, rather than play the
            likeliest. Those named by --against play as always.
        on_illegal: When an agent raises or plays illegally: stop and save the game, count it as
            lost, or play a random legal move.
        retries: How many times to ask an agent again before that.
        resume: A file in which to keep finished deals, or for score a folder. They are not played
            again.
        transcript: A new file for every prompt and reply of a language model, as JSON Lines.
        workers: Processes to use, by default and at most one for each core. It never changes the
            results.
        threads: Use this many threads instead, for agents that wait on a service.
        dask: Use the Dask cluster whose scheduler has this address instead.
        json: Print only JSON, which is the result to keep.
    """

    sample: Flag = False
    on_illegal: Literal["raise", "forfeit", "random"] = "raise"
    retries: int = 0
    resume: Path | None = None
    transcript: Path | None = None
    workers: int | None = None
    threads: int | None = None
    dask: str | None = None
    json: Flag = False

    @contextmanager
    def transcribing(self) -> Iterator[None]:
        """Write the transcript of what is played meanwhile, however that ends."""
        from rummy_env._support.files import write_atomic
        from rummy_env.text import recording
        from rummy_training.outputs import claim

        if self.transcript is None:
            yield
            return
        with claim(self.transcript) as path, recording() as exchanges:
            if self.resume and path.resolve() == self.resume.expanduser().resolve():
                raise ValueError("--transcript and --resume each need a file of their own")
            # A resumed job gives its earlier calls again, so it may replace its own transcript.
            is_resumed = self.resume and self.resume.expanduser().exists()
            if path.is_file() and path.stat().st_size and not is_resumed:
                raise FileExistsError(f"{path} exists; give --transcript a new file")
            earlier = path.read_bytes().splitlines() if path.is_file() else []
            try:
                yield
            finally:
                lines = [dumps(each._asdict()).encode() for each in exchanges]
                kept = [*(Counter(earlier) - Counter(lines)).elements(), *lines]
                write_atomic(path, b"".join(line + b"\n" for line in kept))

    def run(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call `evaluate` or its like. After Ctrl-C or SIGTERM, the results are partial."""
        from rummy_env import AgentUnavailableError
        from rummy_training.measure.views.evaluation import PrecisionWarning

        keywords |= {key: vars(self)[key] for key in ("sample", "on_illegal", "retries", "resume")}
        keywords["workers"] = self.threads or self.workers
        # The results say it.
        quiet = warnings.catch_warnings(action="ignore", category=PrecisionWarning)
        try:
            with playing() as progress, self._executor() as executor, quiet:
                return function(*arguments, **keywords, executor=executor, progress=progress)
        except KeyboardInterrupt as interrupt:
            # A second one may have ended the wait for a thread whose agent hangs.
            for each in (interrupt, interrupt.__context__):
                if results := getattr(each, "results", None):
                    return results
            raise
        except AgentUnavailableError as outage:
            kept = (
                "Run the same command to go on" if self.resume else "With --resume, a job can go on"
            )
            outage.add_note(f"\n  Nothing was scored for that call. {kept} from where it stopped.")
            raise

    @contextmanager
    def _executor(self) -> Iterator[Executor | None]:
        from rummy_env._support.checks import whole
        from rummy_training.processes import MAX_WORKERS

        if self.threads is not None and (self.workers, self.dask) != (None, None):
            raise ValueError("--threads takes the place of --workers and --dask; give one of them")
        if self.threads is not None:
            with ThreadPoolExecutor(whole("--threads", self.threads, 1, MAX_WORKERS)) as threads:
                yield threads
        elif self.dask is not None:
            try:
                from distributed import Client
            except ImportError:
                raise ValueError("--dask needs Dask: pip install distributed") from None
            with Client(self.dask) as client:
                yield client.get_executor()
        else:
            yield None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Which games are played, and how.

    Args:
        rules: A preset's name or a TOML file. By default, those that the first checkpoint trained
            on.
        players: 2 to 8, in place of the number in the rules.
        changes: Change a rule, as key=value. May be repeated.
        seed: Fixes the deals and the agents' choices.
        adjust_luck: Take the luck of the draws out of the margins, so that fewer deals are needed.
    """

    rules: str | None = None
    players: int | None = None
    changes: Changes = ()
    seed: int = 0
    adjust_luck: Flag = False

    def play(self, measure: Callable[..., Any], save: Callable[[Any], None]) -> None:
        """Play, print the results and save them."""
        rules = partial(load_rules, self.rules, self.players, self.changes)
        with self.transcribing():
            results = self.run(measure, rules=rules, seed=self.seed, adjust_luck=self.adjust_luck)
        try:
            show(results, self.json)
        finally:  # a closed pipe, as after `| head`, must not cost the files
            save(results)
        if results.partial:
            raise KeyboardInterrupt

    def report(self, measure: Callable[..., Any], folder: Path | None, data: Sequence[str]) -> None:
        """Play, and write a report with these files of data in any folder."""
        from rummy_training.measure.report.document import claim_report

        def save(results: Any) -> None:
            if path and results.partial and (path / data[0]).exists():
                print(f"Partial results do not replace the report in {path}.", file=sys.stderr)
            elif path:
                results.report().save(path)
                print(f"Wrote {path / 'index.html'}", file=sys.stderr)

        with nullcontext() if folder is None else claim_report(folder, data) as path:
            self.play(measure, save)


def show(results: Any, as_json: bool) -> None:
    print(results.to_json()) if as_json else results.report().show()


def load_rules(
    source: str | None, players: int | None, changes: Iterable[str] = (), agents: Iterable[str] = ()
) -> Rules:
    """The rules of --rules, --players and --set. With no source, the first checkpoint's own."""
    from rummy_training.measure.entrants import choose_rules
    from rummy_training.runs.config import parse_changes

    changed = {key.removeprefix("rules."): value for key, value in parse_changes(changes).items()}
    if players is not None and changed.setdefault("players", players) != players:
        raise ValueError(f"--players {players} and --set players={changed['players']} disagree")
    if source is not None and changed.setdefault("rules", source) != source:
        raise ValueError(f"--rules {source} and --set rules={changed['rules']} disagree")
    return choose_rules(changed.pop("rules", None), agents, **changed)


@contextmanager
def playing() -> Iterator[deals.Progress]:
    """Show progress, keep agents' prints out of the results, and save the record of a fault.

    SIGTERM counts as Ctrl-C meanwhile.
    """
    from rummy_env._support.files import shell_quote
    from rummy_training.measure.play.games import AgentFaultError
    from rummy_training.terminal import printable

    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("deals"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=300,
    )
    task = bar.add_task("starting", total=None)

    def show(pairing: str, played: int, expected: int) -> None:
        if printable(pairing) != bar.tasks[0].description:
            bar.reset(task, description=printable(pairing))
        bar.update(task, completed=played, total=expected)

    try:
        with redirect_stdout(sys.stderr), bar, ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
                restore.callback(signal.signal, signal.SIGTERM, usual)
            yield show
    except AgentFaultError as fault:
        here = os.getcwd() if os.access(".", os.W_OK) else None  # or else with temporary files
        handle, record = tempfile.mkstemp(prefix="rummy-fault-", suffix=".json", dir=here)
        with open(handle, "w", encoding="utf-8") as file:
            file.write(fault.record)
        raise ValueError(
            f"{printable(str(fault))}\n"
            f"  to see the game up to there: rummy replay {shell_quote(record)}\n"
            "  to go on after faults: --retries 2, --on-illegal random or --on-illegal forfeit"
        ) from fault
