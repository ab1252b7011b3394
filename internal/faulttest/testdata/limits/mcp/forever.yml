id: forever
kind: tool
recipe: query-json
description: Work without end.
sources:
  main:
    sql:
      text: WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) AS last FROM n
