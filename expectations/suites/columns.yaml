# A row for each table behind the commit, as its stored file has it.
expectations:
  - type: expect_column_values_to_not_match_regex
    kwargs: {column: stored_columns, regex: gold}
    description: No table behind the commit has a gold column.
    meta: {check: no_gold_upstream}
  - type: expect_column_values_to_be_between
    kwargs: {column: undeclared_columns, max_value: 0}
    description: None has a column that its row type lacks.
    meta: {check: no_gold_upstream}
