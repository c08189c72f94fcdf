CREATE TABLE readers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT NOT NULL);
CREATE TABLE loans (
    book_id INTEGER REFERENCES books (id),
    reader_id INTEGER REFERENCES readers (id),
    due DATE NOT NULL
);
