-- The views of `tthe.results`. docs/reference/store.md describes them.

ALTER TABLE candidate_harnesses ADD COLUMN parent VARCHAR;
UPDATE candidate_harnesses SET parent = parents[1];

CREATE VIEW scores AS
SELECT experiment, batch, kind, count(gold_score) AS tasks, avg(gold_score) AS score
FROM gold_scores
WHERE kind <> 'candidate'
GROUP BY ALL
ORDER BY ALL;

CREATE VIEW beliefs AS
SELECT experiment, batch, ruling.task_id, item.outcome, item.answer, item.belief, ruling.reason
FROM judge_verdicts, unnest(rulings) AS r(ruling), unnest(ruling.beliefs) AS b(item)
WHERE ruling.failure IS NULL
ORDER BY ALL;

CREATE VIEW answers AS
WITH
    solves AS (FROM traces UNION ALL FROM candidate_traces),
    evidence AS (FROM proxy_signals UNION ALL FROM candidate_signals),
    marks AS (
        SELECT experiment, batch, candidate, task_id, gold_score
        FROM gold_scores
        WHERE kind = 'candidate'
    ),
    candidates AS (
        SELECT experiment, batch, name AS candidate, state, harness
        FROM candidate_harnesses
        WHERE state <> 'unchanged'
    )
SELECT
    experiment, batch, task_id, candidate, state, candidate = winner AS committed, harness,
    status, solves.answer, outcome, belief, gold_score, trace
FROM candidates
JOIN committed_harness USING (experiment, batch)
JOIN solves USING (experiment, batch, harness)
JOIN evidence USING (experiment, batch, harness, task_id)
LEFT JOIN beliefs USING (experiment, batch, task_id, outcome)
LEFT JOIN marks USING (experiment, batch, candidate, task_id)
ORDER BY ALL;

-- Each task's case as the last review or search left it, with its likeliest answer.
CREATE VIEW casebook AS
WITH latest AS (
    FROM (SELECT *, 0 AS step FROM cases UNION ALL SELECT *, 1 FROM candidate_cases)
    QUALIFY row_number() OVER (PARTITION BY experiment, task_id ORDER BY batch DESC, step DESC) = 1
),
ranked AS (
    SELECT *, list_transform(beliefs, lambda item: item.belief) AS odds FROM latest
)
SELECT
    experiment, task_batch AS batch, task_id, task.prompt,
    beliefs[list_position(odds, list_max(odds))].answer AS answer, list_max(odds) AS belief,
    odds[1] AS incoming_belief, reason, feedback
FROM ranked
WHERE len(beliefs) > 0
ORDER BY ALL;

CREATE VIEW signals AS
SELECT experiment, batch, task_id, harness, item.name AS signal, item.passed, item.detail
FROM (FROM proxy_signals UNION ALL FROM candidate_signals) AS e, unnest(e.signals) AS s(item)
ORDER BY ALL;

CREATE VIEW gates AS
SELECT experiment, batch, c.name AS candidate, item.name AS gate, item.passed, item.detail
FROM candidate_harnesses AS c, unnest(c.gates) AS g(item)
ORDER BY ALL;

-- A reply that several solves share counts once, in the first batch that used it.
CREATE VIEW usage AS
WITH spenders AS (
    SELECT experiment, batch, usage FROM traces
    UNION ALL SELECT experiment, batch, usage FROM proxy_signals
    UNION ALL SELECT experiment, batch, usage FROM cases
    UNION ALL SELECT experiment, batch, usage FROM candidate_cases
    UNION ALL SELECT experiment, batch, usage FROM candidate_harnesses
    UNION ALL SELECT experiment, batch, usage FROM candidate_traces
    UNION ALL SELECT experiment, batch, usage FROM candidate_signals
    UNION ALL SELECT experiment, batch, usage FROM judge_verdicts
    UNION ALL SELECT experiment, batch, unnest(rulings).usage FROM judge_verdicts
    UNION ALL SELECT experiment, batch, unnest(recheck.rulings).usage FROM judge_verdicts
    UNION ALL SELECT experiment, batch, unnest(recheck.solves).usage FROM judge_verdicts
)
SELECT
    experiment, min(batch) AS batch, item.role, item.key, item.input_tokens, item.output_tokens,
    item.cache_read_tokens, item.cache_write_tokens,
    item.input_tokens + item.output_tokens + item.cache_read_tokens + item.cache_write_tokens
        AS tokens
FROM spenders, unnest(spenders.usage) AS u(item)
GROUP BY ALL
ORDER BY ALL;
