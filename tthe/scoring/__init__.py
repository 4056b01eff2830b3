"""The only code that reads gold. Nothing that evolves a harness may import it."""
