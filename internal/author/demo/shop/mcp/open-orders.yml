id: open-orders
kind: ui
recipe: query-html
uri: ui://shop/open-orders
description: The orders that are waiting to be shipped.
security: {auth: bearer, policy: staff}
sources:
  main:
    sql: {text: "SELECT number, placed_on, total FROM orders WHERE status = 'open' ORDER BY placed_on"}
response:
  html:
    template: open-orders.html
    model: {orders: main.rows}
ui: {prefersBorder: true}
