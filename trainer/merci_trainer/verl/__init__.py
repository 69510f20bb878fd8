"""MERCI in verl. docs/training.md says how to use it."""
