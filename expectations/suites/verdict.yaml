# One row: the judge's winner.
expectations:
  - type: expect_column_values_to_be_in_set
    kwargs: {column: state, value_set: [incumbent, valid]}
    description: The winner is the incumbent, or has passed every gate.
    meta: {check: winner_passed_gates}
  - type: expect_column_values_to_be_in_set
    kwargs: {column: judge_failed, value_set: [false]}
    description: The judge gave a verdict.
    severity: warning
    meta: {check: judge_ruled}
