id: refund-order
description: Pay back some or all of a shipped order. A refund above 100 waits for a person to approve it.
target: {argument: customer, resource: customer}
input:
  customer: {type: integer, required: true}
  number: {domain: orderNumber, required: true}
  amount: {type: decimal, scale: 2, min: 0.01, required: true}
mcp: true
sources:
  order:
    sql:
      file: refundable.sql
      unguarded: {tables: [refunds], reason: What is left depends on every refund so far.}
refuse:
  - {when: order.rows.empty, reason: The customer has no shipped order with that number.}
  - {when: "params.amount > order.rows[0].total - order.rows[0].refunded", reason: That is more than is left of the order.}
review: {when: params.amount > 100}
steps:
  - id: refund
    create: {model: Refund, values: {order_id: "order.rows[0].id", amount: params.amount}}
calls:
  - id: pay
    integration: payments
    path: /refunds
    body: {amount: params.amount}
    publish:
      - id: record
        update: {model: Refund, id: steps.refund.row.id, values: {payment: reply.id}}
returns:
  refund: {type: integer}
result: {refund: steps.refund.row.id}
