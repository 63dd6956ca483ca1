"""From demonstrations to a posterior: the samplers, the exact sum and annealing."""
