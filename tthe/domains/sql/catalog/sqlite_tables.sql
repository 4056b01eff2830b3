-- Full-text and R-tree tables keep their data in shadow tables, which mean nothing to a reader.
-- Those are known by name, since PRAGMA table_list needs SQLite 3.37.
WITH parts(module, ending) AS (VALUES
  ('fts', 'content'), ('fts', 'docsize'), ('fts5', 'data'), ('fts5', 'idx'), ('fts5', 'config'),
  ('fts', 'segments'), ('fts', 'segdir'), ('fts', 'stat'), ('rtree', 'node'), ('rtree', 'parent'), ('rtree', 'rowid')
)
SELECT name, '"' || replace(name, '"', '""') || '"', sql
FROM sqlite_master
WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' AND NOT (
  -- SQLite quotes the names that it makes itself in a way that people do not.
  (sql LIKE 'CREATE TABLE ''%' OR sql LIKE 'CREATE TABLE "%nodeno%') AND name IN (
    SELECT name || '_' || ending FROM sqlite_master, parts WHERE sql LIKE 'CREATE VIRTUAL TABLE %USING%' || module || '%'
  )
)
ORDER BY rowid
