class Refusal(Exception):
    """A call fails with this hipError_t. The reason goes in the log."""

    def __init__(self, status, reason):
        super().__init__(reason)
        self.status = status


class Fault(Refusal):
    """A kernel did what would abort it or corrupt its results. That shows when the host next waits for it."""

    def __init__(self, reason, status="hipErrorIllegalAddress"):
        super().__init__(status, reason)
