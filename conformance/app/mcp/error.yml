id: test_error_handling
kind: tool
recipe: query-json
description: Always fails, since the database cannot evaluate its query.
sources:
  main:
    sql: {text: "SELECT json(body) AS parsed FROM notes"}
