"""One seat's game as pure JAX functions, with gymnax's interface. It needs the extra [jax]."""

from rummy_env.jax.environment import Environment, make
from rummy_env.jax.environment import Params as Params
from rummy_env.jax.environment import State as State

__all__ = ["Environment", "make"]
