id: endless
kind: tool
recipe: query-json
description: Give rows without end.
sources:
  main:
    sql:
      text: WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n
