"""What serves Numba: decorators, the cache, intrinsics and vector lanes. It holds no rule."""
