SELECT name, format('"{}"."{}"', replace(schema_name, '"', '""'), replace(name, '"', '""')), sql
FROM (
  SELECT database_name, schema_name, table_name AS name, sql FROM duckdb_tables()
  UNION ALL
  SELECT database_name, schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal
)
WHERE database_name = current_database()
ORDER BY schema_name, name
