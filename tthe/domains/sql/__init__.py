"""Text-to-SQL on SQLite, DuckDB and PostgreSQL."""
