"""Prices a model call, by the agent's `prices` or else by the table that genai-prices ships with.

That package is imported at the first use, so an idle service doesn't hold its table. It fetches
newer prices only when told to, which we never do.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from bot.agents.model_proxy.screening import Json
from bot.agents.model_proxy.vendors import Api, Upstream
from bot.settings.rules_schema import TokenPrices
from kernel.facts import Spent

if TYPE_CHECKING:
    from genai_prices import Usage

_EXTRACTORS: dict[Api, tuple[str, str]] = {
    "messages": ("anthropic", "default"),
    "responses": ("openai", "responses"),
    "chat": ("openai", "chat"),
}


@dataclass(frozen=True)
class PriceList:
    upstream: Upstream
    operator_prices: Mapping[str, TokenPrices]

    def knows(self, model: str) -> bool:
        from genai_prices import Usage

        return self._usd(Usage(input_tokens=1, output_tokens=1), [model], {}) is not None

    def cost(self, api: Api, usage: Json, models: Sequence[str], tier: Mapping[str, str]) -> Spent:
        """Return the tokens and the price of a call. `models` are its names, the best first."""
        counts = _counts(api, usage)
        return Spent(
            tokens_in=int(counts.input_tokens or 0),
            tokens_out=int(counts.output_tokens or 0),
            usd=self._usd(counts, models, tier),
        )

    def _usd(self, counts: Usage, models: Sequence[str], tier: Mapping[str, str]) -> float | None:
        for model in models:
            if model in self.operator_prices:
                return _at_operator_prices(counts, self.operator_prices[model])
        for glob, prices in self.operator_prices.items():
            if any(fnmatchcase(model, glob) for model in models):
                return _at_operator_prices(counts, prices)
        found = (self._from_table(counts, model, tier) for model in models)
        return next((usd for usd in found if usd is not None), None)

    def _from_table(self, counts: Usage, model: str, tier: Mapping[str, str]) -> float | None:
        """Look the model up at the base URL's host, or else at the vendor or its own maker."""
        from genai_prices import calc_price

        url = f"{self.upstream.base_url.scheme}://{self.upstream.base_url.host}"
        with suppress(LookupError, ValueError):
            return float(
                calc_price(counts, model, provider_api_url=url, price_context=tier).total_price
            )
        # A gateway may put the maker before the name, as in `anthropic/claude-opus-4-6`.
        name = model.rpartition("/")[2]
        for provider in (self.upstream.vendor.name, None):
            with suppress(LookupError, ValueError):
                price = calc_price(counts, name, provider_id=provider, price_context=tier)
                return float(price.total_price)
        return None


def _counts(api: Api, usage: Json) -> Usage:
    """Convert a vendor's counts. Only Anthropic's count of input leaves cached tokens out."""
    from genai_prices.data_snapshot import get_snapshot

    provider_id, flavor = _EXTRACTORS[api]
    provider = get_snapshot().find_provider(None, provider_id, None)
    try:
        return provider.extract_usage({"usage": usage}, api_flavor=flavor)[1]
    except (ValueError, TypeError):
        # A gateway that translates between APIs may send details in another shape.
        totals = {name: count for name, count in usage.items() if type(count) is int and count >= 0}
        return provider.extract_usage({"usage": totals}, api_flavor=flavor)[1]


def _at_operator_prices(counts: Usage, prices: TokenPrices) -> float:
    read, written = int(counts.cache_read_tokens or 0), int(counts.cache_write_tokens or 0)
    fresh = max(int(counts.input_tokens or 0) - read - written, 0)
    parts = (
        (fresh, prices.input),
        (read, prices.input if prices.cache_read is None else prices.cache_read),
        (written, prices.input if prices.cache_write is None else prices.cache_write),
        (int(counts.output_tokens or 0), prices.output),
    )
    return sum(tokens * price for tokens, price in parts) / 1_000_000
