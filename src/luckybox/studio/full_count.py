"""Certificates on every row of a table too large to hold, while the studio draws on a sample of it."""

import threading
from collections.abc import Callable

from luckybox.certificate import Certificate
from luckybox.rules import Multibox


class Census:
    """`certify` streams the whole table, which takes seconds, so no edit ever waits for it."""

    def __init__(self, certify: Callable[[Multibox], Certificate]) -> None:
        self._certify, self._lock = certify, threading.Lock()
        self._taken: dict[str, Certificate] = {}

    def obstacle(self, rules: Multibox) -> str | None:
        """Why the whole table cannot be counted for these rules, if it cannot."""
        if rules.origin.seal and not rules.origin.seal.opened:
            return "A count of every row would show the sealed ones."
        return "Graph features exist only for the rows in memory." if rules.derived else None

    def known(self, rules: Multibox) -> Certificate | None:
        return self._taken.get(rules.digest)

    def take(self, rules: Multibox) -> Certificate | None:
        if not self.obstacle(rules):
            with self._lock:
                self._taken[rules.digest] = self.known(rules) or self._certify(rules)
        return self.known(rules)
