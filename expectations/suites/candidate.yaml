# One row: a candidate's measurements. A critical failure puts the candidate out.
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: characters, max_value: 100000}
    description: A file may have 100,000 characters.
    meta: {check: loads}
  - type: expect_column_values_to_be_in_set
    kwargs: {column: compiles, value_set: [true]}
    description: It must compile.
    meta: {check: loads}
  - type: expect_column_values_to_be_between
    kwargs: {column: new_load_failures, max_value: 0}
    description: It must load wherever its parent does.
    meta: {check: loads}

  - type: expect_column_values_to_be_in_set
    kwargs: {column: has_solve, value_set: [true]}
    description: It must define its entry function.
    meta: {check: keeps_contract}
  - type: expect_column_values_to_be_between
    kwargs: {column: new_bad_contracts, max_value: 0}
    description: It must return an answer wherever its parent does.
    meta: {check: keeps_contract}

  - type: expect_column_values_to_be_between
    kwargs: {column: named_task_ids, max_value: 0}
    description: It must name no task.
    meta: {check: does_not_embed_batch}
  - type: expect_column_values_to_be_between
    kwargs: {column: copied_task_words, max_value: 7}
    description: Eight words in a row from a task are a copy.
    meta: {check: does_not_embed_batch}
  - type: expect_column_values_to_be_between
    kwargs: {column: whole_task_words, max_value: 4}
    description: A whole task of five words is a copy.
    meta: {check: does_not_embed_batch}
  # Longer, since a join path or an idiom is a fair thing to learn from an answer.
  - type: expect_column_values_to_be_between
    kwargs: {column: copied_answer_words, max_value: 15}
    description: Sixteen words in a row from an answer are a copy.
    meta: {check: does_not_embed_batch}
  - type: expect_column_values_to_be_between
    kwargs: {column: whole_answer_words, max_value: 7}
    description: A whole answer of eight words is a copy.
    meta: {check: does_not_embed_batch}

  - type: expect_column_values_to_be_between
    kwargs: {column: spare_lines, min_value: 0}
    description: Its code must stay within `search.added_lines` of the seed's.
    meta: {check: stays_short}
  - type: expect_column_values_to_be_between
    kwargs: {column: notes_characters, max_value: 4000}
    description: Its notes may have 4,000 characters.
    meta: {check: stays_short}

  - type: expect_column_values_to_be_between
    kwargs: {column: new_timeouts, max_value: 0}
    description: It must end in time wherever its parent does.
    meta: {check: terminates}

  - type: expect_column_values_to_be_in_set
    kwargs: {column: changed, value_set: [true]}
    description: It should change a call or an answer.
    severity: info
    meta: {check: changes_something}

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: parent_failures, column_B: failures, or_equal: true}
    description: It must not fail on more tasks than its parent.
    meta: {check: no_more_crashes}
