id: notes
kind: resource
recipe: query-json
uri: test://static-text
description: All notes.
sources:
  main:
    sql: {text: "SELECT id, body FROM notes ORDER BY id"}
