-- +goose Up
CREATE TABLE notes (id INTEGER PRIMARY KEY, author TEXT NOT NULL, topic TEXT, body TEXT NOT NULL);
CREATE INDEX notes_author ON notes (author);
CREATE TABLE topics (name TEXT PRIMARY KEY);
INSERT INTO notes (author, topic, body) VALUES ('ada', 'home', 'Buy milk'), ('ada', 'work', 'Send the report'), ('bob', 'home', 'Buy nails');
INSERT INTO topics VALUES ('home'), ('work');
