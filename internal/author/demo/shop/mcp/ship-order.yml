id: ship-order
kind: tool
recipe: command-json
description: Mark an open order as shipped.
input:
  number: {domain: orderNumber, required: true}
security: {auth: bearer, policy: staff}
sources:
  order:
    sql: {text: "SELECT id FROM orders WHERE number = /* number */ 'T-105' AND status = 'open'"}
validate:
  open: {rule: order.rowCount == 1, field: number, message: is not the number of an open order}
steps:
  - id: ship
    update: {model: Order, id: "order.rows[0].id", values: {status: "'shipped'"}}
response:
  json:
    body: {order: steps.ship.row}
