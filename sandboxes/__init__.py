"""Where model-written code runs: the process and Docker back ends, and the guest inside them."""
