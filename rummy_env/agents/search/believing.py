"""`search-v2`: guided search on the hands that the guide's own beliefs deal."""

import numpy as np

from rummy_env.agents.networks.beliefs import Beliefs
from rummy_env.agents.protocol import BatchAgent
from rummy_env.agents.search.guided import GuidedSearch
from rummy_env.batch import Batch
from rummy_env.engine.state import STATE, Array
from rummy_env.features.features_v2 import match_bonus
from rummy_env.game.view import View
from rummy_env.rules import Rules

# Rollouts cost more the more cards are in hands. This many over those cards take under a second.
_CARD_ROLLOUTS = 5_600


class BeliefSearch(GuidedSearch):
    """It values a round as the guide was taught to, so in a match it plays to win the match."""

    _least_odds, _shrinkage, _turns = 0.01, 0.8, 8

    def __init__(self, rules: Rules, seed: int, budget: int | None, guide: BatchAgent) -> None:
        beliefs = getattr(guide, "beliefs", None)
        if not isinstance(beliefs, Beliefs):
            raise TypeError(
                f"{getattr(guide, 'name', type(guide).__name__)} cannot guide search-v2: it has no "
                "beliefs. Use search, or champion-v2 or a network trained with beliefs=true"
            )
        usual = _CARD_ROLLOUTS // max(rules.players * rules.hand_size, 14)
        super().__init__(rules, seed, budget or usual, guide)
        self.name, self.beliefs = f"search-v2@{self._budget}:{self._guide.name}", beliefs

    def _sample(self, view: View, stream: int, first: int, samples: int, times: int) -> Array:
        games = self.beliefs._sample(view, stream, first, samples)
        return np.tile(games.view(np.uint8), times).view(STATE)

    def _bonus(self, view: View, batch: Batch, ended: Array) -> Array | float:
        if not self._rules.target:
            return 0.0
        after = batch.scores[ended]
        before = np.broadcast_to(view.scores, after.shape)
        return match_bonus(self._rules, before, after, batch.is_over[ended])[:, view.seat]
