"""`dealt_to` is in `deal`."""

from rummy_env.engine.deal import dealt_to  # noqa: F401
