-- This asks for everyone's notes. The model's rules narrow it to the caller's.
SELECT id, title, done
FROM notes
WHERE title LIKE /* pattern */ '%milk%' ESCAPE '\'
ORDER BY id
