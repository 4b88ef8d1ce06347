"""Adds up what a turn spends, and says when it must stop."""

import asyncio
import json
from dataclasses import dataclass, field, replace
from functools import reduce

from bot.agents.errors import AgentError
from bot.agents.model_proxy.prices import PriceList
from bot.agents.protocol import Ledger, Reply, Trouble
from kernel.facts import Spent
from kernel.spending import total


def at_limit(limit: float | None, max_usd: float | None) -> Trouble:
    """Describe a run that has spent `limit`, which is its `maxUsd` or the rest of the day's."""
    if max_usd is None or limit != max_usd:
        cause = "The run was stopped, because the day's budget, `budgets.usdPerDay`, is used up."
        return Trouble("paused", cause, temporary=True)
    # A retry would spend as much again, so a person decides.
    fix = "Try again to let it spend as much once more, or raise that limit in rules.json."
    cause = f"The run was stopped at its agent's `maxUsd` of ${max_usd:g}. {fix}"
    return Trouble("hopeless", cause, temporary=True)


@dataclass
class Meter:
    max_usd: float | None = None
    ledger: Ledger | None = None
    _costs: dict[object, Spent] = field(default_factory=dict)

    @property
    def spent(self) -> Spent:
        return reduce(total, self._costs.values(), Spent())

    async def limit(self) -> float | None:
        """Return the most that the turn may spend as things stand, or None if there is no limit."""
        allowance = await self.ledger.allowance() if self.ledger else None
        return min((usd for usd in (self.max_usd, allowance) if usd is not None), default=None)

    async def admit(self, model: str, prices: PriceList) -> None:
        """Raise `AgentError` if the run may make no more calls, or none to this model.

        A call's cost is known only at its end, so the last call passes the limit.
        """
        limit = await self.limit()
        if limit is not None and (self.spent.usd or 0) >= limit:
            raise AgentError(at_limit(limit, self.max_usd))
        if self.max_usd is not None and not await asyncio.to_thread(prices.knows, model):
            raise AgentError(Trouble("setup", no_price(model)))

    def charge(self, call: object, cost: Spent) -> None:
        """Set the cost of the call that `call` identifies. A later figure replaces this one."""
        changed = self._costs.get(call) != cost
        self._costs[call] = cost
        if changed and self.ledger:
            self.ledger.record(self.spent)

    def sign(self, reply: Reply) -> Reply:
        """Return the reply with our figures in place of the program's, if any call was counted.

        Where a model has no price, the program's own figure for the cost stands, if it is higher.
        """
        spent = self.spent
        if spent.tokens_in is None:
            return reply
        unpriced = any(cost.usd is None for cost in self._costs.values())
        figures = [spent.usd, reply.usd] if unpriced else [spent.usd]
        usd = max((figure for figure in figures if figure is not None), default=None)
        return replace(reply, tokens_in=spent.tokens_in, tokens_out=spent.tokens_out, usd=usd)


def no_price(model: str) -> str:
    line = json.dumps({model: {"input": 3, "output": 15}})
    return (
        f"The model {json.dumps(model)} has no known price, so `maxUsd` can't be kept. Give the "
        f'agent its prices in dollars for a million tokens, as in `"prices": {line}`.'
    )
