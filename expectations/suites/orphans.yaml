# One row, for the whole stream.
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: labels_without_task, max_value: 0}
    description: Every label belongs to a task of the stream.
    severity: warning
    meta: {check: no_orphan_labels}
