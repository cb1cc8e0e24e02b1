"""The rules, as compiled kernels over plain arrays. Private: nothing here checks its input."""
