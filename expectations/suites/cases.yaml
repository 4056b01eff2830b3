# A row for each task of the batch.
expectations:
  - type: expect_column_pair_values_to_be_equal
    kwargs: {column_A: cases, column_B: cases_due}
    description: Every task has one case, where the search works from cases.
    meta: {check: cases_complete}
  - type: expect_column_values_to_be_between
    kwargs: {column: lowest_belief, min_value: 0}
    description: No belief is below 0.
    meta: {check: beliefs_in_range}
  - type: expect_column_values_to_be_between
    kwargs: {column: highest_belief, max_value: 1}
    description: No belief is above 1.
    meta: {check: beliefs_in_range}
  - type: expect_column_values_to_be_in_set
    kwargs: {column: ruling_failed, value_set: [false], mostly: 0.5}
    description: The judge rules on most of what it is given.
    severity: warning
    meta: {check: judge_reviewed}
