id: test_simple_text
kind: tool
recipe: query-json
description: Lists the notes.
sources:
  main:
    sql: {text: "SELECT body FROM notes ORDER BY id"}
