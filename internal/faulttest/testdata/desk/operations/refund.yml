id: refund
description: Pay back some of an order.
security: {auth: bearer}
target: {argument: order, resource: order}
input:
  order: {type: integer, required: true}
  amount: {type: integer, required: true}
  tag: {required: true}
review: {when: params.amount > 50, policy: managers}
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
returns: {id: {type: integer}}
result: {id: steps.made.row.id}
