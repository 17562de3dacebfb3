"""File readers, the flattening of reports, column types, the table graph and prompt formats."""
