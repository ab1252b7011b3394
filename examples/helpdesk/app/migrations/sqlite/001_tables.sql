-- +goose Up
CREATE TABLE tickets (
  id INTEGER PRIMARY KEY,
  customer TEXT NOT NULL,
  subject TEXT NOT NULL,
  status TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'closed')),
  source TEXT
);
CREATE INDEX tickets_customer ON tickets (customer);

CREATE TABLE replies (
  id INTEGER PRIMARY KEY,
  ticket_id INTEGER NOT NULL REFERENCES tickets (id),
  author TEXT NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX replies_ticket ON replies (ticket_id);
