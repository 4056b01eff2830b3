"""Great Expectations suites: the gates and the label audits, which Dagster shows as checks."""
