"""Random boards, and the generator that they are drawn from."""
