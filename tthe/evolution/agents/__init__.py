"""What proposers and judges share: the agent loop, and the evidence that they may read."""
