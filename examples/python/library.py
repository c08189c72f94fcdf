"""Loans of a small lending library."""

from dataclasses import dataclass, field
from datetime import date, timedelta

LOAN_DAYS = 21


@dataclass
class Loan:
    title: str
    reader: str
    due: date


@dataclass
class Library:
    loans: list[Loan] = field(default_factory=list)

    def lend(self, title: str, reader: str, today: date) -> Loan:
        loan = Loan(title, reader, today + timedelta(days=LOAN_DAYS))
        self.loans.append(loan)
        return loan

    def held_by(self, reader: str) -> list[Loan]:
        return [loan for loan in self.loans if loan.reader == reader]

    def overdue(self, today: date) -> list[Loan]:
        return [loan for loan in self.loans if loan.due < today]

    def next_due(self, reader: str) -> Loan | None:
        return min(
            self.held_by(reader),
            key=lambda loan: loan.due,
            default=None,
        )

    def reminders(self, today: date) -> dict[str, list[str]]:
        titles: dict[str, list[str]] = {}
        for loan in self.overdue(today):
            titles.setdefault(loan.reader, []).append(loan.title)
        return titles
