# A row for each task of the batch.
expectations:
  - type: expect_table_row_count_to_be_between
    kwargs: {min_value: 1}
    description: The batch has a task.
    meta: {check: tasks_distinct}
  - type: expect_column_values_to_be_unique
    kwargs: {column: task_id}
    description: No two tasks have one id.
    meta: {check: tasks_distinct}
