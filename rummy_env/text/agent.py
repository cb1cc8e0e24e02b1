"""Any function from a prompt to a reply, as an agent."""

import functools
import reprlib
from collections.abc import Callable

from rummy_env.errors import AgentUnavailableError, IllegalMoveError
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.text.exchanges import Exchange, Reply, check_models, record
from rummy_env.text.prompts import after_refusal, check_mover, checked_form, prompt
from rummy_env.text.replies import extract_move


class TextAgent:
    """Asks about each move that is not forced. It remembers no game, so threads may share it.

    A refused reply raises IllegalMoveError, which an evaluation counts and may retry. Whatever
    `ask` raises becomes AgentUnavailableError, which stops the job and is never scored. So does a
    `Reply` from another model than the first.

    Args:
        ask: Gives text, or a `Reply` with its tokens. Any `identity` goes into the agent's.
        compact, legal_moves, version: As for `prompt`.
    """

    parts: tuple[str, ...] = ()

    def __init__(
        self,
        ask: Callable[[str], str | Reply],
        *,
        name: str | None = None,
        compact: bool = False,
        legal_moves: bool = True,
        version: int = 1,
    ) -> None:
        if not callable(ask):
            raise TypeError(f"ask must be a function of a prompt, not {reprlib.repr(ask)}")
        self.ask = ask
        self.name = name or str(getattr(ask, "name", None) or getattr(ask, "__name__", "TextAgent"))
        self._form = checked_form(compact, legal_moves, version)
        known = getattr(ask, "identity", None)
        form = ", ".join(f"{key}={value}" for key, value in self._form.items())
        self.identity = f"{known}; prompt: {form}" if known else None

    def act(self, view: View) -> Move:
        """Ask for a move. A reply that is refused raises `IllegalMoveError`."""
        return self.act_again(view, None)

    def act_again(self, view: View, refusal: BaseException | None) -> Move:
        """As `act`, telling the model why its last answer was refused."""
        check_mover(view)
        if len(legal := view.legal_moves()) == 1:
            return legal[0]
        question = prompt(view, **self._form)
        question = question if refusal is None else after_refusal(question, refusal)
        reply = self._reply_to(question)
        tokens = reply.prompt_tokens, reply.reply_tokens
        exchange = Exchange(self.name, question, reply.text, None, None, *tokens, reply.model)
        check_models(self._served, [exchange])
        try:
            if reply.cut_off:
                raise IllegalMoveError("the reply ran out of tokens; be brief")
            move = extract_move(view, reply.text)
        except IllegalMoveError as error:
            record([exchange._replace(refusal=str(error))])
            raise
        record([exchange._replace(move=str(move))])
        return move

    @functools.cached_property
    def _served(self) -> dict[str, str]:
        return {}

    def _reply_to(self, question: str) -> Reply:
        try:
            reply = self.ask(question)
        except AgentUnavailableError:
            raise
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise AgentUnavailableError(f"{self.name} could not be asked: {problem}") from error
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if not isinstance(reply.text, str):
            raise AgentUnavailableError(f"{self.name} gave {reprlib.repr(reply.text)}, not text")
        return reply
