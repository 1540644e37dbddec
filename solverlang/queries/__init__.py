"""Verification, solving and optimisation of lifted functions."""
