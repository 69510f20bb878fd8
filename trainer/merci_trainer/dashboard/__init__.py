"""What the trainers log about the rollouts themselves, and about what the bonus pays for."""
