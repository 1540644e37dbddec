"""Ready-made grammars, each short enough to copy."""
