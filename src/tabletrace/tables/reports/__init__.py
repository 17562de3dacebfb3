"""Reports: tables that were laid out for reading, and are flattened into the rows that they were made from."""
