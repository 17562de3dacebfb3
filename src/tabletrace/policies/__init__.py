"""Row rules and hidden columns: what they mean for each table of a dataset, and the copies that a token is given."""
