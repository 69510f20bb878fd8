"""MERCI in verl. docs/verl.md says how to use it."""
