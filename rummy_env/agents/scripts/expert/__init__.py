"""`expert`: counts cards, and rates each move by the hand it keeps and the pile it leaves.

Ratings are roughly points of margin, comparable only within one decision. They use nothing but
IEEE addition, multiplication and division, so that it plays alike on every machine.
"""
