"""One seat's game as pure JAX functions, with gymnax's interface. It needs the extra [jax]."""

from rummy_env.jax.environment import Environment, Params, State, make

__all__ = ["Environment", "Params", "State", "make"]
