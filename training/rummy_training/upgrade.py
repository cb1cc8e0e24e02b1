"""What earlier releases stored, in the form that this one reads.

Nothing else knows an older name or default. The functions take and return plain data.
"""

import re
from collections.abc import Mapping
from typing import Any

_SETTING_NAMES = {"trace": "gae_lambda", "others_trace": "others_gae_lambda"}

# How a run trained if its stored settings lack one of these, whatever the default is today.
_UNSTATED_SETTINGS: dict[str, dict[str, Any]] = {
    "selfplay": {
        "games": 1024,
        "shards": 1,
        "rollout": 24,
        "keep": 1.0,
        "clip": 0.2,
        "matrix_rate": 0.015,
        "entropy": 0.1,
        "final_entropy": 0.02,
        "gae_lambda": 0.88,
        "others_gae_lambda": 0.88,
        "value_weight": 2.0,
        "averaging": 0.0,
        "opponents": ["expert"],
        "opponent_share": 0.25,
        "snapshot_share": 0.125,
        "snapshot_every": 25,
        "baselines": ["greedy", "expert"],
        "prefer_later": False,
    },
    "sb3": {"baselines": ["greedy"]},
}

_LOG_COLUMNS = {
    "steps_per_second": "decisions_per_second",
    "policy_gradient_loss": "policy_loss",
    "clip_fraction": "clipped",
    "margin_greedy": "margin/greedy",
}


def run_settings(kind: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings under their present names, with those that a run of this `kind` left unstated."""
    renamed = {_SETTING_NAMES.get(name, name): value for name, value in settings.items()}
    stated = {name: value for name, value in renamed.items() if value is not None}
    return _UNSTATED_SETTINGS.get(kind, {}) | stated


def resume_settings(
    kind: str, header: Mapping[str, Any], config: Mapping[str, Any]
) -> dict[str, Any]:
    """The settings that a run's state was saved with.

    The first release's header holds only the rules and the table sizes, so the rest must come from
    the run's `config`, which may have been edited since.
    """
    if "settings" in header:
        return run_settings(kind, header["settings"])
    settings = run_settings(kind, config) | {"rules": header["rules"]}
    if set(header["players"]) != {header["rules"]["players"], *settings.get("tables", ())}:
        settings["tables"] = header["players"]
    return settings


def log_row(row: dict[str, float]) -> dict[str, float]:
    """A row of a run's log, with any older columns under their present names as well."""
    added = {new: row[old] for old, new in _LOG_COLUMNS.items() if old in row}
    if "entropy_loss" in row:
        added["entropy"] = -row["entropy_loss"]
    if {"margin_greedy_low", "margin_greedy_high"} <= row.keys():
        added["interval/greedy"] = (row["margin_greedy_high"] - row["margin_greedy_low"]) / 2
    return row | added


def journal_line(version: int, line: Mapping[str, Any]) -> dict[str, Any]:
    """A line of finished deals, with the names of the players whose identities are `outdated`.

    Version 1 knew agents by a label and a version. Version 2 hashed their code as well.
    """
    players = line.get("players") or [
        {"name": re.sub(r" #\d+$", "", label), "identity": known_by, "by_name": True}
        for label, known_by in line["agents"]
    ]
    outdated = [
        each["name"]
        for each in players
        if version == 1 or (version == 2 and re.search(":[0-9a-f]{16}", each["identity"] or ""))
    ]
    return {**line, "players": players, "outdated": outdated}
