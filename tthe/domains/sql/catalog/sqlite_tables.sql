SELECT name, '"' || replace(name, '"', '""') || '"', sql
FROM sqlite_master
WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_'
ORDER BY rowid
