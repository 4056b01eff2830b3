# The history lies under $TTHE_HOME, whichever command opens it.
storage:
  custom:
    module: tthe.pipelines.private
    class: HomeStorage

# Each experiment's batches run in order, and experiments side by side.
run_coordinator:
  module: tthe.pipelines.queue
  class: BatchQueue
  config:
    max_concurrent_runs: 4
    dequeue_interval_seconds: 1
    tag_concurrency_limits:
      - key: tthe/experiment
        value:
          applyLimitPerUniqueValue: true
        limit: 1

# It ends the runs that never start, and has a worker ignore one that another already has.
run_monitoring:
  enabled: true

python_logs:
  python_log_level: INFO

# Steps report through the event log, and print nothing. Dagster's manual gives this module.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

telemetry:
  enabled: false

nux:
  enabled: false
