"""Released path: see `rummy_env.encoding.specs`."""

from rummy_env.encoding.specs import Field, Spec, spec

__all__ = ["Field", "Spec", "spec"]
