-- What the role, or any role that it can become, could do beyond reading tables.
WITH roles AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
SELECT 1 AS rank, format('%s is a superuser', rolname) AS reason FROM roles WHERE rolsuper
UNION
SELECT 2, format('%s may create roles or replicate', rolname) FROM roles WHERE rolcreaterole OR rolreplication
UNION
SELECT 3, format('it is a member of %s', rolname) FROM roles
WHERE rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')
UNION
SELECT 4, format('it may execute %s', p.proname)
FROM pg_proc p JOIN pg_roles owner ON owner.oid = p.proowner, roles
WHERE has_function_privilege(roles.oid, p.oid, 'EXECUTE')
  AND has_schema_privilege(roles.oid, p.pronamespace, 'USAGE')
  AND (
    p.proname IN (
      'pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file', 'pg_file_write', 'lo_import', 'lo_export',
      'pg_reload_conf', 'dblink', 'dblink_exec', 'dblink_connect'
    )
    OR p.prosecdef AND owner.rolsuper AND p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
  )
ORDER BY 1, 2
