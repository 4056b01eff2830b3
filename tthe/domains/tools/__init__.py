"""Office work over several services, done with JSON-schema tools."""
