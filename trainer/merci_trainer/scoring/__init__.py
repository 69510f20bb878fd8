"""Scoring and counting a training run step by step, for any trainer, in one process or on many."""
