"""What every training run has: settings read from TOML, a folder of its own, and logs."""

import csv
import io
import json
import os
import platform
import shutil
import time
import tomllib
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import msgspec.inspect
import tomli_w

import rummy_env
from rummy_env import Rules, files

__all__ = ["RunLog", "create_run", "load_config", "read_facts", "read_log", "write_config"]

FORMAT = 1
Config = TypeVar("Config")

_PACKAGES = ("rummy-env", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
_LEFT_BY_A_RUN = (
    "config.toml",
    "run.json",
    "log.csv",
    "curve.png",
    "tensorboard",
    "checkpoints",
    "*.safetensors",
)


def load_config(
    kind: type[Config],
    source: str | os.PathLike[str],
    changes: Iterable[str] = (),
    *,
    defaults: str | None = None,
    **given: Any,
) -> Config:
    """Return settings, a dataclass or msgspec Struct, from a training preset or a TOML file.

    `changes` are the ``key=value`` texts of ``--set``; keywords that are not None win over them.
    A field ``rules: Rules`` is read from a preset's name, a file or a table, and then a rule
    can be changed by its own name: ``rules=match500``, ``players=4``. `defaults` names the preset
    that gives whatever the file leaves out.
    """
    path = files.find_config("train", source)
    info = msgspec.inspect.type_info(kind)
    fields = {field.name: field.type for field in info.fields}  # type: ignore[attr-defined]
    has_rules = getattr(fields.get("rules"), "cls", None) is Rules
    rule_names = [name for name in Rules().to_dict() if has_rules and name not in fields]

    settings = files.read_toml(path)
    if isinstance(beside := settings.get("rules"), str) and beside.lower().endswith(".toml"):
        if (path.parent / beside).is_file():
            settings["rules"] = path.parent / beside
    try:
        files.check_keys(settings, [*fields, *rule_names], "setting")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if defaults is not None:
        settings = files.read_toml(files.preset_path("train", defaults)) | settings
    for change in changes:
        key, value = _parse_change(change)
        if has_rules and key.removeprefix("rules.") in rule_names:
            key = key.removeprefix("rules.")
        files.check_keys({key: value}, [*fields, *rule_names], "setting")
        settings[key] = value
    settings |= {key: value for key, value in given.items() if value is not None}

    if has_rules:
        rule_changes = {name: settings.pop(name) for name in rule_names if name in settings}
        rules = settings.get("rules", "round")
        rules = Rules.from_dict(rules) if isinstance(rules, dict) else rules
        settings["rules"] = Rules.load(rules, **rule_changes)
    for key, value in settings.items():
        if isinstance(value, str) and isinstance(fields[key], msgspec.inspect.LiteralType):
            settings[key] = value.strip().lower()
        if isinstance(value, float) and not abs(value) < float("inf"):
            raise ValueError(f"{key} must be a finite number, not {value}")
    try:
        return msgspec.convert(settings, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad setting: {str(error).replace('`$.', '`')}") from None


def _parse_change(change: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise ValueError(f"--set takes key=value, not {change[:80]!r}")
    key = key.lower().replace("-", "_")
    if text.lower() in ("true", "false"):
        return key, text.lower() == "true"
    if text.lower() == "none" and not key.endswith("layoffs"):  # there "none" is a choice
        return key, None
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):  # a shell takes the quotes off words
        if text.startswith("[") and text.endswith("]"):
            return key, [word.strip() for word in text[1:-1].split(",")]
        return key, text


def create_run(
    out: str | os.PathLike[str] | None, config: Any, *, kind: str, overwrite: bool = False
) -> Path:
    """Make a run's folder, holding config.toml and run.json. With no `out`, a new one in runs/.

    A folder with anything in it is refused. `overwrite` removes an earlier run's files only.
    """
    if out is None:
        folder = _new_folder(Path("runs") / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}")
    else:
        folder = Path(out).expanduser()
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"{folder} is a file; a run needs a folder")
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / "run.json").is_file():
            if not overwrite:
                raise FileExistsError(
                    f"{folder} already holds a run; choose another --out, or pass --overwrite"
                )
            _remove_run(folder)
        elif any(folder.iterdir()):
            raise FileExistsError(f"{folder} holds other files; choose an empty or new folder")
    facts = {
        "format": FORMAT,
        "kind": kind,
        "seed": config.seed,
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "observation_version": rummy_env.spec(Rules()).version,
        "machine": platform.platform(),
        "versions": _versions(),
    }
    files.write_atomic(folder / "run.json", json.dumps(facts, indent=2).encode() + b"\n")
    write_config(folder, config)
    return folder


def read_facts(folder: Path) -> dict[str, Any]:
    """Return a run's run.json, unless a later release wrote it."""
    path = folder / "run.json"
    facts = files.parse_json(files.read_text(path), str(path))
    found = facts.get("format") if isinstance(facts, dict) else None
    if found != FORMAT:
        raise ValueError(f"{path} has run format {found!r}, but this release reads {FORMAT}")
    return dict(facts)


def write_config(folder: Path, config: Any) -> None:
    """Write config.toml, which `load_config` reads back. TOML has no None: those are left out."""
    text = tomli_w.dumps(_without_none(msgspec.to_builtins(config)))
    files.write_atomic(folder / "config.toml", text.encode())


def _without_none(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_none(item) for key, item in value.items() if item is not None}


def _new_folder(wanted: Path) -> Path:
    folder, tries = wanted, 1
    while True:
        try:
            folder.mkdir(parents=True)
            return folder
        except FileExistsError:
            if not folder.exists():  # the obstacle is higher up, so no other name would do
                raise
            tries += 1
            folder = wanted.with_name(f"{wanted.name}-{tries}")


def _remove_run(folder: Path) -> None:
    for path in [path for pattern in _LEFT_BY_A_RUN for path in folder.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return versions


def read_log(folder: str | os.PathLike[str]) -> list[dict[str, float]]:
    """Return the rows of a run's log.csv, without their empty cells."""
    text = files.read_text(Path(folder) / "log.csv")
    whole_lines = text[: text.rfind("\n") + 1]  # a killed run may have left half a row
    rows = csv.DictReader(io.StringIO(whole_lines))
    return [{name: float(cell) for name, cell in row.items() if cell} for row in rows]


class RunLog:
    """A run's log.csv and TensorBoard events. Rows need not all have the same columns.

    `resume_from` is the step that a resumed run goes on from: later rows are dropped.
    """

    def __init__(self, folder: Path, resume_from: int | None = None) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._path = folder / "log.csv"
        self._columns: list[str] = []
        self.rows: list[dict[str, float]] = []
        if resume_from is not None and self._path.exists():
            self.rows = [row for row in read_log(folder) if row["steps"] <= resume_from]
        self._rewrite()
        purge = None if resume_from is None else resume_from + 1
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=purge, flush_secs=10)

    def write(self, steps: int, values: Mapping[str, float]) -> None:
        """Add a row of numbers, taken after `steps` decisions."""
        row = {"steps": steps} | {name: float(value) for name, value in values.items()}
        self.rows.append(row)
        if row.keys() <= set(self._columns):
            with self._path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._lines([row]))
        else:
            self._rewrite()
        for name in values:
            self._board.add_scalar(name, row[name], steps)

    def close(self) -> None:
        self._board.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rewrite(self) -> None:
        self._columns = list(dict.fromkeys(["steps", *(key for row in self.rows for key in row)]))
        text = ",".join(self._columns) + "\n" + self._lines(self.rows)
        files.write_atomic(self._path, text.encode())

    def _lines(self, rows: Iterable[Mapping[str, float]]) -> str:
        return "".join(
            ",".join(f"{row[name]:.12g}" if name in row else "" for name in self._columns) + "\n"
            for row in rows
        )
