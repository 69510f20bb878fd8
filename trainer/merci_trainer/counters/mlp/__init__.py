"""The paper's Coin Flipping Network: an MLP that takes gradient steps on fresh coins."""
