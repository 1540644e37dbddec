"""Bottom-up enumeration of any grammar, from the denotations of its rules."""
