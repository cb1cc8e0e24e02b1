"""Whole rounds as an environment of `verifiers`. Tested on verifiers 0.4.

    PYTHONPATH=examples vf-eval verifiers_rummy --model MODEL -n 20 --no-push \\
        --client.base-url http://127.0.0.1:8000/v1 --client.api-key-var OPENAI_API_KEY

A round's reward is its margin, in hundreds of points.
"""

import itertools

import verifiers.v1 as vf
from openai import AsyncOpenAI

from rummy_env.text import TextEnv

__all__ = ["LatestPrompt", "RummyEnv", "RummyTaskset"]


class Deal(vf.TaskData):
    seed: int


class RummyTask(vf.Task[Deal, vf.State, vf.TaskConfig]):
    pass


class RummyTaskset(vf.Taskset[RummyTask, vf.TasksetConfig]):
    INFINITE = True

    def load(self):
        for seed in itertools.count():
            yield RummyTask(Deal(name=f"deal {seed}", prompt=None, seed=seed), self.config.task)


class LatestPrompt(vf.Harness[vf.HarnessConfig]):
    """Each prompt stands alone, so the model is sent only that, and needs no sandbox."""

    SUPPORTS_RESUME, EXECUTES_CODE, NEEDS_CONTAINER = True, False, False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data, **_):
        async with AsyncOpenAI(base_url=endpoint, api_key=secret) as client:
            messages = [{"role": "user", "content": data.prompt[-1].content}]
            await client.chat.completions.create(model=ctx.model, messages=messages)
        return vf.ProgramResult(0, "", "")


class RummyConfig(vf.EnvConfig):
    player: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    opponent: str = "training-v1"
    compact: bool = False


class RummyEnv(vf.Env[RummyConfig]):
    async def run(self, task, agents):
        env = TextEnv(opponent=self.config.opponent, compact=self.config.compact)
        (text, info), margin, is_over = env.reset(seed=task.data.seed), 0.0, False
        async with agents.player.interaction(task) as interaction:
            while not is_over:
                segment = await interaction.turn(text)
                if segment.terminated:  # by an outage or a limit, which is no result
                    raise RuntimeError("the round was cut short")
                text, reward, is_over, _, info = env.step(segment.last_reply)
                margin += reward
        interaction.trace.record_reward("margin", margin, 1.0)
        counts = "calls", "refused", "forfeited"
        interaction.trace.record_metrics({name: float(info[name]) for name in counts})
