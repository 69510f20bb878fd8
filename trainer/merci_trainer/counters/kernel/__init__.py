"""The count that a Coin Flipping Network estimates, computed from stored visits. docs/heads.md has the method."""
