"""Every error that solverlang raises on purpose."""


class SolverlangError(Exception):
    """The base of solverlang's errors. The message names the cause and the way out."""


class LiftError(SolverlangError):
    """Python code that has no symbolic reading. The message starts with its file and line."""


class AnnotationError(SolverlangError):
    """An annotation that describes no type of unknown."""


class GrammarError(SolverlangError):
    """An ill-formed grammar, rule or program."""


class SettingsError(SolverlangError):
    """An unknown setting, or a value that it cannot take."""


class SolverError(SolverlangError):
    """A solver is missing, lacks a theory, or crashed."""


class ReplayError(SolverlangError):
    """Plain Python disagrees with the solver's model, so no answer is given."""


class InputError(SolverlangError):
    """A file or a value that cannot be read."""


class Timeout(SolverlangError):
    """Time ran out in a call that has no result on which to report it."""
