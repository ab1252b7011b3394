id: refund
description: Pay back some of an order.
security: {policy: clerks}
input:
  order: {type: integer, required: true}
  amount: {type: integer, required: true}
  tag: {required: true}
sources:
  paid:
    sql:
      text: >-
        SELECT total - (SELECT coalesce(sum(amount), 0) FROM refunds WHERE order_id = orders.id) AS remaining
        FROM orders WHERE id = /* order */ 1
      unguarded: {tables: [refunds], reason: Every refund counts.}
refuse:
  - {when: "params.amount > paid.rows[0].remaining", reason: Too much.}
steps:
  - {id: made, create: {model: Refund, values: {order_id: params.order, amount: params.amount, tag: params.tag}}}
calls:
  - id: pay
    integration: bank
    body: {tag: params.tag}
    publish:
      - id: note
        sql:
          text: INSERT INTO payouts (tag, bank_ref) VALUES (/* tag */ 'a', /* reply.ref */ 'b')
result: {id: steps.made.row.id}
