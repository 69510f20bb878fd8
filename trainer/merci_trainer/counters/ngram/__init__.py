"""A count of sequences of three words or signs, which needs no model."""
