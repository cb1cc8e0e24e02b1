"""Results as JSON."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

FORMAT = 1


def summary_json(result: Any) -> str:
    return json.dumps({"format": FORMAT, **_fields(result)}, indent=2, default=_fields)


def exact(value: Any) -> Any:
    """A whole number that a double would round becomes text, which every reader keeps."""
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def _fields(part: Any) -> dict[str, Any]:
    """A dataclass's fields, less the bulky ones that its repr leaves out too."""
    shown = (each.name for each in dataclasses.fields(part) if each.repr)
    return {name: exact(getattr(part, name)) for name in shown}
