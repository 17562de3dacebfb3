"""What differs between PostgreSQL, MySQL, SQLite and Trino: how to connect, stay read-only, and stream rows."""
