INSERT INTO tickets (id, customer, subject, status) VALUES
  (101, 'ada', 'The lamp flickers', 'open'),
  (102, 'bob', 'Where is my parcel?', 'open'),
  (103, 'ada', 'Wrong colour', 'closed');
INSERT INTO replies (id, ticket_id, author, body) VALUES (201, 102, 'sam', 'It left today.');
