"""Lifelong learning: HOUDINI's task sequences, baselines and learning curves.

Nothing is imported here, since the command line's help loads this package and must not load torch.
"""
