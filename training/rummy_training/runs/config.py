"""Settings, read from a TOML file and changed by `--set`."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect
import tomli_w

from rummy_env import Rules, files

Config = TypeVar("Config")

# Released keys, and the settings that they mean.
OLD_KEYS = {"trace": "gae_lambda", "others_trace": "others_gae_lambda"}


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

    settings = {OLD_KEYS.get(key, key): value for key, value in files.read_toml(path).items()}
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
    key = OLD_KEYS.get(key, key)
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


def write_config(folder: Path, config: Any) -> None:
    """Write config.toml, which `load_config` reads back. TOML has no None: those are left out."""
    settings = _without_none(msgspec.to_builtins(config))
    files.write_atomic(folder / "config.toml", tomli_w.dumps(settings).encode())


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    given = {key: item for key, item in table.items() if item is not None}
    return {k: _without_none(v) if isinstance(v, dict) else v for k, v in given.items()}
