//! Loans of a small lending library.

pub struct Loan {
    pub title: String,
    pub reader: String,
    pub due_day: u32,
}

pub struct Library {
    loans: Vec<Loan>,
}

impl Library {
    pub fn lend(&mut self, title: String, reader: String, due_day: u32) {
        self.loans.push(Loan { title, reader, due_day });
    }

    pub fn held_by(&self, reader: &str) -> Vec<&Loan> {
        self.loans.iter().filter(|loan| loan.reader == reader).collect()
    }

    pub fn overdue(&self, today: u32) -> Vec<&Loan> {
        self.loans
            .iter()
            .filter(|loan| loan.due_day < today)
            .collect()
    }
}
