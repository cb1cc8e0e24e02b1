"""Settings, read from a TOML file and changed by `--set`."""

import math
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import tomli_w
from msgspec.inspect import LiteralType, VarTupleType, type_info

from rummy_env import Rules
from rummy_env._support import files
from rummy_training import upgrade
from rummy_training.checkpoint import WEIGHTED
from rummy_training.run_files import is_run, read_facts

Config = TypeVar("Config")
Source = str | os.PathLike[str]


def build_config(
    kind: type[Config], source: Source | None, changes: Mapping[str, Any], run: Path | None = None
) -> Config:
    """A trainer's settings: its defaults, then those of a preset or a file, then the `changes`.

    `rules` is a preset's name, a file or a table, and any rule can be changed by its own name.
    A `run` that is resumed has its own settings in place of the defaults.
    """
    fields = _fields(kind)
    rule_names = [name for name in Rules().to_dict() if name not in fields]
    known = [*fields, *rule_names]
    dotted = {f"rules.{name}": name for name in rule_names}
    given = {dotted.get(k, k): v if k == "rules" else _plain(v) for k, v in changes.items()}
    files.check_keys(given, known, "setting")
    sources = filter(None, [run and run / "config.toml", source])
    settings: dict[str, Any] = {}
    for layer in (*(_read_file(each, known) for each in sources), given):
        if "minutes" in layer:  # or an earlier layer's steps would still be the budget
            settings["steps"] = 0
        settings |= layer

    for key, value in settings.items():
        if isinstance(value, str) and isinstance(fields.get(key), LiteralType):
            settings[key] = value.strip().lower()
        is_list = key == "opponents" or isinstance(fields.get(key), VarTupleType)
        if isinstance(value, str | int) and is_list:
            settings[key] = [value]
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{key} must be a finite number, not {value}")
    try:
        _read_rules(settings, {name: settings.pop(name) for name in rule_names if name in settings})
        if isinstance(settings.get("mix"), list):
            settings["mix"] = [_read_mixed(each) for each in settings["mix"]]
        return msgspec.convert(settings, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad setting: {str(error).replace('`$.', '`')}") from None


def _read_file(source: Source, known: list[str]) -> dict[str, Any]:
    path = files.find_config("train", source)
    is_a_runs = path.name == "config.toml" and is_run(path.parent)
    kind = read_facts(path.parent)["kind"] if is_a_runs else ""
    settings = upgrade.run_settings(kind, files.read_toml(path, WEIGHTED))
    try:
        files.check_keys(settings, known, "setting")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    # A rules file is looked for beside this one first.
    for table in (settings, *(mix if isinstance(mix := settings.get("mix"), list) else ())):
        name = table.get("rules") if isinstance(table, dict) else None
        if isinstance(name, str) and name.lower().endswith(".toml"):
            table["rules"] = path.parent / name if (path.parent / name).is_file() else name
    return settings


def _fields(kind: type) -> dict[str, Any]:
    info: Any = type_info(kind)
    return {field.name: field.type for field in info.fields}


def _plain(value: Any) -> Any:
    """A value from Python as a file would give it."""
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, type):
        return f"{value.__module__}:{value.__qualname__}"
    if hasattr(value, "state_dict"):
        raise TypeError("a network is given as the class itself, since each run builds its own")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


class _Tables(msgspec.Struct):
    tables: tuple[int, ...] = ()
    rules_by_players: tuple[Rules, ...] = ()


def _read_rules(settings: dict[str, Any], changes: dict[str, Any]) -> None:
    """Put `Rules` in place of their source, for each number of players that `tables` names."""
    source = _source(settings)
    rules = settings["rules"] = Rules.load(source, **changes)
    given = msgspec.convert(settings, _Tables, strict=False)
    if not given.tables:
        return
    if isinstance(source, Rules):
        sources = {each.players: each for each in given.rules_by_players}
    else:  # a preset or a file, which may have other rules for two players
        sources = dict.fromkeys(given.tables, source)
    each = [Rules.load(sources[n], **changes | {"players": n}) for n in sorted(sources)]
    settings["rules_by_players"] = [own for own in each if not _differs_only_in_players(own, rules)]


def _read_mixed(entry: Any) -> Any:
    """An entry of `mix` gives its rules as the settings do: a source, and any rules by name."""
    if not isinstance(entry, dict):
        return entry
    changes = {name: value for name, value in entry.items() if name not in ("rules", "share")}
    return entry | {"rules": Rules.load(_source(entry), **changes)}


def _source(settings: Mapping[str, Any]) -> Any:
    source = settings.get("rules", "round")
    return Rules.from_dict(source) if isinstance(source, dict) else source


def _differs_only_in_players(own: Rules, rules: Rules) -> bool:
    try:
        return own == rules.replace(players=own.players)
    except ValueError:  # hands that are too large for so many players
        return False


def parse_changes(changes: Iterable[str]) -> dict[str, Any]:
    """The settings in the ``key=value`` texts of ``--set``."""
    return dict(map(_parse_change, changes))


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
        if text.startswith("{") and text.endswith("}"):
            raise ValueError(
                f'{key} is not a table; write one as {{greedy = 1, "runs/first" = 3}}, with = and '
                "with paths in quotes"
            ) from None
        return key, text


def settings_of(config: Any) -> dict[str, Any]:
    """Every setting, as JSON would hold it."""
    # Of a dataclass itself, msgspec leaves out the fields that it left at their defaults.
    values = {name: getattr(config, name) for name in _fields(type(config))}
    return dict(msgspec.json.decode(msgspec.json.encode(values)))


def changed(config: Config, **changes: Any) -> Config:
    """A copy with other values for some settings, which are checked."""
    return msgspec.convert(settings_of(config) | changes, type(config))


def differences(before: Any, now: Any) -> dict[str, tuple[Any, Any]]:
    """Both values of each setting, or rule of `rules`, in which two configs differ."""
    found: dict[str, tuple[Any, Any]] = {}
    for name in _fields(type(now)):
        pair = getattr(before, name), getattr(now, name)
        if pair[0] != pair[1]:
            found |= differences(*pair) if isinstance(pair[0], Rules) else {name: pair}
    return found


def agent_names(config: Any, *settings: str) -> list[str]:
    """A run's opponents, and the agents in those of these `settings` that its trainer has."""
    names = [name for name, _ in config.members]
    for value in filter(None, (getattr(config, setting, "") for setting in settings)):
        names += [value] if isinstance(value, str) else value
    return names


def write_config(folder: Path, config: Any) -> None:
    """Write config.toml, which `build_config` reads back. TOML has no None: those are left out."""
    text = tomli_w.dumps(_without_none(settings_of(config)))
    files.write_atomic(Path(folder, "config.toml"), text.encode())


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value
