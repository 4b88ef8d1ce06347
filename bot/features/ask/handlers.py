"""Checks the agent that is to answer a question, and posts its answer."""

import asyncio

from bot.context.context import Context
from bot.features.runs.handlers import agent_problem
from bot.github.client import GitHub
from bot.github.defuse import defuse
from bot.github.line_comments import reply_in_thread
from bot.github.own_comments import keep_comment
from bot.store.store import Store
from kernel.text import TextBuffer
from pipeline.ask import NOBODY_ANSWERS, AgentVetted, PostAnswer, VetAgent
from pipeline.places import Item, ask_stream

_LONGEST_ANSWER = 60_000


async def vet_agent(context: Context, effect: VetAgent, texts: TextBuffer) -> AgentVetted:
    rules, repository = context.rules.current(), effect.brief.comment.item.repo.name
    if effect.named or effect.agent in rules.agents:
        problem = agent_problem(rules, effect.agent, repository)
    else:
        problem = NOBODY_ANSWERS
    return AgentVetted(effect.brief, effect.agent, problem)


async def post_answer(
    context: Context, github: GitHub, effect: PostAnswer, texts: TextBuffer
) -> None:
    comment = effect.brief.comment
    api, number = github.repo(comment.item.repo), comment.item.number
    answer = defuse(await asyncio.to_thread(context.store.text, effect.answer), _LONGEST_ANSWER)
    body = f"@{comment.by} The agent `{effect.agent}` answers:\n\n{answer}"
    if comment.kind == "line":
        await reply_in_thread(api, number, comment.id, effect.key, body)
    else:
        await keep_comment(api, number, effect.key, body)


def stream_at(store: Store, item: Item) -> str | None:
    stream = ask_stream(item)
    return stream if store.state(stream).desk.threads else None
