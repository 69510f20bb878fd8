"""A Coin Flipping Network whose head is a ridge regression on random Fourier features."""
