"""Failures that are not the input's fault, but can still be told in one line."""

from collections.abc import Iterator

from bmaforest.phrases import printable

MAX_MESSAGE = 1500


class RunError(RuntimeError):
    """A server, disk or check let the run down. The command line prints it and exits with 1."""


class AfterTrainingError(RunError):
    """Its arguments are two sentences: the fault, and where the trained model is."""

    def __str__(self) -> str:
        return " ".join(self.args)


class ShownAsFailed(Exception):
    """Carries the result of a run that Prefect should show in red. The command still succeeds."""


class PrefectLostError(RunError):
    """Prefect's server stopped answering during a run."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and each one that it was raised from or while handling."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def brief(message: str) -> str:
    """One line. A long one loses its middle, since the end says what to do."""
    if len(message) > MAX_MESSAGE:
        message = f"{message[: MAX_MESSAGE // 2]} … {message[-MAX_MESSAGE // 2 :]}"
    return printable(message)
