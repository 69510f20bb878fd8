"""A Coin Flipping Network: an MLP that replays stored coins, with a random prior added to its outputs."""
