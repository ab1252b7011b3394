id: sales
kind: tool
recipe: query-json
description: Sum up the sales of each product, best first.
input:
  since: {type: date, description: Count only orders placed on or after this day.}
security: {auth: bearer, policy: staff}
sources:
  main: {sql: {file: sales.sql}}
returns:
  rows:
    type: array
    items: {type: object, fields: {product: {type: string}, revenue: {type: decimal, scale: 2}}}
ui: bar
