-- +goose Up
CREATE TABLE notes (
  id INTEGER PRIMARY KEY,
  author TEXT NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX notes_author ON notes (author);
