# A row for each task of the batch.
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: traces, min_value: 1, max_value: 1}
    description: The incoming harness has one trace on every task.
    meta: {check: traces_complete}
