"""The count that a Coin Flipping Network estimates, computed from stored visits. docs/counting.md has the method."""
