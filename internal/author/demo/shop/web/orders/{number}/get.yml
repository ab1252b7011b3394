id: order-route
kind: route
recipe: query-json
input:
  number: {domain: orderNumber, required: true}
sources:
  main: {sql: {file: ../../../mcp/order.sql}}
