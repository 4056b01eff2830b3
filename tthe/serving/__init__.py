"""An experiment in service: arriving tasks, approvals, rollbacks, exports and `tthe.load`."""
