SELECT c.relname::text, c.oid::regclass::text, format(
  E'%sCREATE %s %s (\n  %s\n)',
  '/* ' || obj_description(c.oid, 'pg_class') || E' */\n',
  CASE WHEN c.relkind IN ('v', 'm') THEN 'VIEW' ELSE 'TABLE' END,
  c.oid::regclass,
  array_to_string(
    ARRAY(
      SELECT format('%I %s', attname, format_type(atttypid, atttypmod))
        || coalesce((
          -- Also of an array of an enum, and of a domain over one.
          SELECT ' /* one of ' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) || ' */'
          FROM pg_type t JOIN pg_enum ON enumtypid IN (t.oid, t.typelem, t.typbasetype)
          WHERE t.oid = atttypid
        ), '')
        || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END
        || coalesce(' /* ' || col_description(c.oid, attnum) || ' */', '')
      FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND has_column_privilege(c.oid, attnum, 'SELECT')
      ORDER BY attnum
    ) || ARRAY(
      SELECT pg_get_constraintdef(oid) FROM pg_constraint
      WHERE conrelid = c.oid AND contype IN ('p', 'f', 'u', 'c')
      ORDER BY contype DESC, conname
    ),
    E',\n  '
  )
)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname !~ '^(pg_|information_schema$)'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY n.nspname, c.relname
