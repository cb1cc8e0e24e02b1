"""Self-play PPO on `Batch`. Start reading at `train.py`."""
