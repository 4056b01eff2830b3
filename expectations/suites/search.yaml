# A row for each candidate of the batch, the incumbent included.
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: answers_without_signals, max_value: 0}
    description: Every answer of a valid candidate has its signals.
    meta: {check: candidates_examined}
  - type: expect_column_values_to_be_in_set
    kwargs: {column: submitted, value_set: [true], mostly: 0.5}
    description: Most proposers submit a harness.
    severity: warning
    meta: {check: proposers_submit}
