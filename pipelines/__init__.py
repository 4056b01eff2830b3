"""Dagster definitions, the instance's settings, and launching runs."""

import warnings

# Checks per partition and data versions are not yet final in Dagster 1.13, which tthe requires.
warnings.filterwarnings("ignore", message=".*partitions_def.*preview.*")
warnings.filterwarnings("ignore", message=".*data_version.*beta.*")
