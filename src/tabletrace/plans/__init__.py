"""The steps of a plan, their checking, and their execution in DuckDB or in a live source."""
