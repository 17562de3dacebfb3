"""A dashboard whose tiles are asked for in words, and which shows each of its users only their own customers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tabletrace.client import Client, Result, SavedQuestion

MODEL = {
    "models": {"products": {"measures": {"markups": {"agg": "average", "expr": "list_price - unit_cost"}}}},
    "metrics": {"markup": "markups"},
}


class NotUnderstood(Exception):
    """A tile's question got no clear answer, so there is no logic to pin."""


class Dashboard:
    def __init__(self, client: Client, database_url: str, schema: str) -> None:
        self._client = client
        source = client.add_source(schema, database_url)
        self.dataset = client.import_dataset(schema, source, schema=schema, refresh_seconds=3600)
        client.put_semantic_model(self.dataset, MODEL)
        # The rule on customers confines their orders too. Products reach no rule, so they are opened.
        client.put_policies(
            self.dataset,
            rows=[{"table": "customers", "column": "country", "attribute": "country"}],
            hidden_columns=[{"table": "products", "column": "unit_cost"}],
            open_tables=["products"],
        )
        self.tiles: dict[str, SavedQuestion] = {}

    def add_tile(self, name: str, question: str) -> Result:
        """The only step that plans. Show its `explanation` to whoever asked, since every later figure rests on it."""
        result = self._client.ask(self.dataset, question)
        if result.outcome != "answered":
            raise NotUnderstood(result.answer)
        self.tiles[name] = self._client.save(result, name)
        return result

    def show(self, name: str, parameters: Mapping[str, object] | None = None) -> Result:
        return self._client.run(self.tiles[name], parameters)

    def token_for(self, user: str, countries: Sequence[str]) -> str:
        """Call it once your own login has said who the user is. The token may go to their browser or their agent."""
        return self._client.create_token(self.dataset, user, {"country": countries}).token

    def refresh(self) -> None:
        """For a "refresh now" button. The service also does it by itself, every hour."""
        self._client.refresh_dataset(self.dataset)

    def export(self, name: str, path: Path) -> Path:
        return self._client.export(self.tiles[name], path)
