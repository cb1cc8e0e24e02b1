import os

# Whether a kernel is still to compile must not change what a command under test prints.
os.environ["RUMMY_QUIET"] = "1"
