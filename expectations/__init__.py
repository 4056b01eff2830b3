"""Great Expectations suites over measurements. Each rule is written only in `suites/`."""
