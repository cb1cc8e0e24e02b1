"""Rummy in words, for language models: prompts, their replies, an agent and an environment."""

from rummy_env.text.agent import TextAgent
from rummy_env.text.chat import ChatModel
from rummy_env.text.env import TextEnv
from rummy_env.text.exchanges import Reply, recording
from rummy_env.text.prompts import prompt
from rummy_env.text.replies import extract_move

__all__ = ["ChatModel", "Reply", "TextAgent", "TextEnv", "extract_move", "prompt", "recording"]
