id: note
kind: resource
recipe: query-json
uri: test://template/{id}/data
description: One note.
input:
  id: {type: integer, required: true}
sources:
  main:
    sql: {text: "SELECT id, body FROM notes WHERE id = /* id */ 1"}
