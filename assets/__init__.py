"""One thin module per stage. The work is done by the core's steps; these record and show it."""
