-- How often each book was lent
SELECT books.title, COUNT(*) AS times
FROM loans
JOIN books ON books.id = loans.book_id
GROUP BY books.title;

-- How much each reader has borrowed
SELECT readers.name, COUNT(*) AS times
FROM loans
JOIN readers ON readers.id = loans.reader_id
GROUP BY readers.name;

-- Books that were never lent
SELECT title FROM books WHERE id NOT IN (SELECT book_id FROM loans);

-- Readers with an overdue book
SELECT DISTINCT readers.name
FROM loans
JOIN readers ON readers.id = loans.reader_id
WHERE loans.due < CURRENT_DATE
ORDER BY readers.name;
