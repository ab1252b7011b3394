id: search-notes
kind: tool
recipe: query-json
description: Find the user's notes whose title holds a word.
input:
  word: {type: string, required: true, description: What the title must hold.}
sources:
  main:
    sql:
      file: search-notes.sql
      params: {pattern: "'%' + likeEscape(params.word) + '%'"}
