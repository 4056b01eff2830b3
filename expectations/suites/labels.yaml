# A row for each task of the batch. These run after the commit, and only warn.
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: distinct_labels, max_value: 1}
    description: Every task has at most one label.
    severity: warning
    meta: {check: one_label_per_task}
  - type: expect_column_values_to_be_in_set
    kwargs: {column: gold_is_gradable, value_set: [true]}
    description: Gold runs and passes its own grader.
    severity: warning
    meta: {check: gold_passes_grader}
  - type: expect_column_values_to_be_in_set
    kwargs: {column: gold_is_doubtful, value_set: [false]}
    description: Gold asks only for values that the data has.
    severity: warning
    meta: {check: gold_finds_its_values}
  - type: expect_column_pair_values_to_be_equal
    kwargs: {column_A: task_id, column_B: first_task_alike}
    description: No task stands twice in the stream.
    severity: warning
    meta: {check: no_duplicate_tasks}
