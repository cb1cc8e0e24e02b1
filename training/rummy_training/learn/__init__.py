"""Self-play PPO on `Batch`. Start reading at `train.py`."""

import rummy_env  # noqa: F401  (old SB3 zips name `learn.network`, which this import provides)
