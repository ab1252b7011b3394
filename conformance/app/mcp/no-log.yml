id: test_logging_tool
kind: tool
recipe: query-json
description: Answers with no log message, as every tool does.
sources:
  main:
    sql: {text: "SELECT count(*) AS notes FROM notes"}
