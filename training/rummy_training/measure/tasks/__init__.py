"""The frozen tasks that `score` plays."""
