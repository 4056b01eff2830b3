# Laid over dagster.yaml where TTHE_POSTGRES and TTHE_REDIS are set.
storage:
  custom:
    module: tthe.pipelines.launcher
    class: ClusterStorage

run_launcher:
  module: tthe.pipelines.launcher
  class: ClusterLauncher

# The workers' slots are the limit.
run_coordinator:
  config:
    max_concurrent_runs: -1

run_monitoring:
  # A run may wait for a slot for any time.
  start_timeout_seconds: 0
