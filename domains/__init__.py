"""Applications built on the public API: data, noise models, evaluation and commands."""
