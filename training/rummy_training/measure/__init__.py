"""Measuring agents. Each step uses only those above it.

- `deals`, `entrants`, `origins`: what is played, who plays, and how each agent was trained.
- `table`: the one table of results, by agent, seed, opponent and deal.
- `play`: fills the table, on workers and with a journal.
- `statistics`, `notes`: the figures and the cautions that follow from the table.
- `tasks`: the frozen tasks that `score` plays.
- `report`: shows tables, sentences and figures, in the terminal and as files.
- `views`: `evaluate`, `compare`, `tournament` and `score`, and the results that they return.
"""
