id: order
kind: resource
recipe: query-json
uri: shop://orders/{number}
description: One order, with its product and customer.
input:
  number: {domain: orderNumber, required: true}
sources:
  main: {sql: {file: order.sql}}
