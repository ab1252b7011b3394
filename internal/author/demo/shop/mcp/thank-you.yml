id: thank-you
kind: prompt
recipe: prompt-text
description: Draft a note that thanks a customer for an order.
input:
  number: {domain: orderNumber, required: true}
  tone: {type: string, enum: [warm, brief], default: warm, description: How the note should read.}
sources:
  main: {sql: {file: order.sql}}
validate:
  found: {rule: main.rowCount == 1, field: number, message: is not the number of an order}
response:
  text:
    template: thank-you.txt.tpl
    model: {order: "main.rows[0]", tone: params.tone}
