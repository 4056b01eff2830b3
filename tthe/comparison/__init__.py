"""Two harnesses side by side, and whether to ship the second.

`ticks` and `sheet` hold a person's labels. Nothing else here can reach a label.
"""
