-- Titles of the books that are overdue. The last line is left for TreeCoder to finish.
SELECT books.title
FROM books
JOIN loans ON loans.book_id = books.id
WHERE loans.
