# One row.
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: earlier_batches_without_commit, max_value: 0}
    description: Every earlier batch has a current commit.
    meta: {check: predecessor_committed}
