id: cell
kind: tool
recipe: query-json
description: Give one cell of any size.
input: {bytes: {type: integer, required: true}}
sources:
  main: {sql: {file: cell.sql}}
