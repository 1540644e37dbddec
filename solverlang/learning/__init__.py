"""Learning programs from noisy data by minimum description length."""
