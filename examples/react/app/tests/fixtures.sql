INSERT INTO notes (id, author, body) VALUES (101, 'ada', 'Buy milk'), (102, 'bob', 'Call Ada');
