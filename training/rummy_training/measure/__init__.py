"""Measuring agents. Each step uses only those above it.

- `deals`, `entrants`: what is played, and who plays.
- `statistics`, `luck`: intervals and ratings, and the luck that can be taken out of a margin.
- `table`: the one table of results, by agent, seed, opponent and deal; `notes`: its cautions.
- `play`: fills the table, on workers and with a journal.
- `methods`: the seeds that stand for a method, and how they were trained.
- `tasks`: the frozen tasks that `score` plays.
- `report`: shows tables, sentences and figures, in the terminal and as files.
- `views`: `evaluate`, `compare`, `tournament` and `score`, and the results that they return.
"""
