SELECT name, format('"{}"."{}"', replace(schema_name, '"', '""'), replace(name, '"', '""')), concat(
  '/* ' || comment || ' */' || chr(10),
  (
    SELECT string_agg('/* ' || column_name || ': ' || c.comment || ' */' || chr(10), '' ORDER BY column_index)
    FROM duckdb_columns() c
    WHERE c.table_oid = t.oid AND c.database_name = t.database_name
  ),
  sql
)
FROM (
  SELECT database_name, schema_name, table_name AS name, table_oid AS oid, comment, sql FROM duckdb_tables()
  UNION ALL
  SELECT database_name, schema_name, view_name, view_oid, comment, sql FROM duckdb_views() WHERE NOT internal
) t
WHERE database_name = current_database()
ORDER BY schema_name, name
