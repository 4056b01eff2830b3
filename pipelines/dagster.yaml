# The history lies under $TTHE_HOME, whichever command opens it.
storage:
  custom:
    module: tthe.pipelines.instance
    class: HomeStorage

# A backfill runs each experiment's batches in order, and experiments side by side.
concurrency:
  runs:
    max_concurrent_runs: 4
    tag_concurrency_limits:
      - key: dagster/partition/experiment
        value:
          applyLimitPerUniqueValue: true
        limit: 1

run_queue:
  dequeue_interval_seconds: 1

# Without this, a run that was killed would hold its experiment's place in the queue.
run_monitoring:
  enabled: true

# Steps report through the event log, and print nothing.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

telemetry:
  enabled: false

nux:
  enabled: false
