import os

# Whether a kernel is still to compile must not change what a command under test prints.
os.environ["RUMMY_QUIET"] = "1"

# Each worker already has a core. Thread pools that spin against each other are many times slower.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
