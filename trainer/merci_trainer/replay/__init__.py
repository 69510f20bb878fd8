"""Scores a finished run step by step: `python -m merci_trainer.replay`. docs/training.md says how to use it."""
