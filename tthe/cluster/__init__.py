"""What machines share besides the store: locks, totals, and experiments' files."""
