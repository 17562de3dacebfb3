"""Running plans in a source. Steps write DuckDB's SQL, which is translated, and only small results come back."""
