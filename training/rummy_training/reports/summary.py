"""Results as JSON."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

FORMAT = 1


def summary_json(result: Any) -> str:
    return json.dumps({"format": FORMAT, **_fields(result)}, indent=2, default=_fields)


def _fields(part: Any) -> dict[str, Any]:
    """A dataclass's fields, less the bulky ones that its repr leaves out too."""
    return {each.name: getattr(part, each.name) for each in dataclasses.fields(part) if each.repr}
