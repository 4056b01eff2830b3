# A row for each of the prequential and the transductive scores.
expectations:
  - type: expect_column_pair_values_to_be_equal
    kwargs: {column_A: scored_harness, column_B: committed_harness}
    description: The scores are those of the harnesses that the commit names.
    meta: {check: scores_match_commit}
