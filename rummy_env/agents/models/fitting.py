"""Finding the encoding that a model can play: by its sizes, and then by trying it."""

import copy
from typing import Any, NamedTuple

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.agents.models import answers
from rummy_env.agents.models.inputs import Inputs
from rummy_env.agents.models.scorer import USE_A_FUNCTION, Question, Scorer, no_probabilities
from rummy_env.agents.models.trial import TABLES, described, generators_kept, positions
from rummy_env.encoding import ENCODINGS, find_encoding
from rummy_env.encoding.specs import Spec, spec
from rummy_env.rules import Rules


class Trial(NamedTuple):
    """What trying a model showed."""

    gave_probabilities: bool = False
    used_generators: bool = False


class _Misfit(ValueError):
    """It cannot play this encoding at this table, but might another."""


def fit(
    scorer: Scorer, name: str, encoding: str | None, inputs: Inputs, sample: bool
) -> tuple[Spec, Trial]:
    """The planes if the model can play them, and otherwise the one encoding that it can."""
    errors, played = [], []
    for layout in _of_its_sizes(scorer, name, encoding, inputs):
        try:
            played.append((layout, try_model(scorer, name, layout, inputs, sample)))
        except _Misfit as error:
            errors.append(error)
        if played and layout.encoding == "planes":
            break
    if len(played) > 1:
        raise ValueError(f"{name} could be reading more than one encoding: name it")
    if not played:
        raise ValueError(str(errors[0])) from errors[0].__cause__
    return played[0]


def check_table(scorer: Scorer, name: str, layout: Spec, inputs: Inputs) -> None:
    size = scorer.inputs or scorer.first_layer
    is_known = inputs.transform is None and size in {spec(t).observation_size for t in TABLES}
    if is_known and size != layout.observation_size:
        raise ValueError(
            f"{name} takes observations of shape ({size},), "
            f"but with {layout.players} players {_sizes(layout)}"
        )
    try_model(scorer, name, layout, inputs, False)


def try_model(scorer: Scorer, name: str, layout: Spec, inputs: Inputs, sample: bool) -> Trial:
    """Ask a stand-in about a few positions. A function has none, and may count its calls.

    So it is asked only to be sampled, where nothing else shows what its numbers mean.
    """
    tried = scorer.stand_in() or (copy.copy(scorer) if sample else None)
    if tried is None and inputs.is_raw:
        return Trial()
    batch = positions(Rules(players=layout.players), scorer.reads_events)
    encoder = find_encoding(version := f"{layout.encoding}-{layout.version}")(
        batch.rules, len(batch)
    )
    seen = encoder.observations(batch.observations, batch.masks)
    masks, history = encoder.masks(batch.masks), batch.history() if scorer.reads_events else None

    def ask(model: Scorer, rows: Any) -> Any:
        given, events = (
            model.prepared(seen[rows], inputs),
            None if history is None else history[rows],
        )
        question = Question(given, masks[rows], rows, np.ones(len(rows), bool), events, sample)
        return answers.checked(model(question), masks[rows], name, version)

    try:
        with generators_kept() as generators:
            if tried is None:
                scorer.prepared(seen, inputs)
                return Trial()
            answer = ask(tried, np.arange(len(batch)))
            again = ask(tried, np.arange(3, len(batch))) if scorer.is_recorded else None
    except Exception as error:
        problem = error.args[1] if isinstance(error, BadAnswer) else f"raised {described(error)}"
        way = "A trace holds only what is computed in torch" if scorer.is_recorded else ""
        raise _Misfit(
            f"{name} cannot play {layout.encoding!r} for {layout.players} players: it {problem}. "
            + ". ".join(filter(None, [way, USE_A_FUNCTION]))
        ) from error
    if again is not None and (
        generators.were_used or not np.allclose(answer[3:], again, rtol=0.01, atol=0.01)
    ):
        raise ValueError(
            f"{name} does not give one position the same answer twice. Trace or export it after "
            "eval(), and have it return scores or its likeliest action"
        )
    if sample and not answers.can_be_sampled(answer):
        raise no_probabilities(name, "it chooses actions")
    return Trial(answers.are_probabilities(answer), generators.were_used)


def _of_its_sizes(scorer: Scorer, name: str, encoding: str | None, inputs: Inputs) -> list[Spec]:
    names = list(ENCODINGS) if encoding is None else [encoding]
    size = (
        scorer.inputs if scorer.inputs is not None or encoding is not None else scorer.first_layer
    )
    layouts = [
        layout
        for each in names
        for layout in (spec(rules, each) for rules in TABLES)
        if (layout.encoding == "planes" or layout.players == 2)
        and (inputs.transform is not None or size in (None, layout.observation_size))
        and scorer.actions in (None, layout.num_actions)
    ]
    if not layouts:
        given = f"{size} inputs" + (f" and {scorer.actions} actions" if scorer.actions else "")
        raise ValueError(
            f"{name} has {given}, but for two players "
            f"{'; '.join(_sizes(spec(None, each)) for each in names)}. If it was trained behind a "
            "wrapper, give a transform that does the same. Stacked frames need a memory: an "
            "object with act_batch(observations, masks, slots, first), on a named encoding"
        )
    return layouts


def _sizes(each: Spec) -> str:
    return f"{each.encoding!r} has {each.observation_size} inputs and {each.num_actions} actions"
