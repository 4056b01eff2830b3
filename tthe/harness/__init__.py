"""One harness on one task: the guest that runs it, the broker that serves it, and its trace."""
