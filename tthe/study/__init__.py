"""Studies: one experiment expanded into seeds, controls and ablations, and what they show."""
