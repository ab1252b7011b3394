resources:
  operation: {}
  store: {tenant: true}
  customer: {parent: store, permissions: [read.contact]}
  order: {parent: customer}
  refund: {parent: order}
roles:
  root:owner: ["root:*", "operation:*", "store:*", "customer:*", "order:*", "refund:*"]
  store:clerk: [store:pass, store:read, customer:read, order:read, order:update, refund:read]

  # The help desk may hand an agent these three roles, for half an hour at a time.
  customer:guest:
    permissions: [customer:read, order:read, refund:read, refund:create]
    maxDuration: 30m
    sessions: true
  operation:invoker: {permissions: [operation:read, operation:invoke], sessions: true}
  operation:reader: {permissions: [operation:read], sessions: true}
  store:host: [store:pass, customer:see, customer:issue.guest]
  operation:issuer: [operation:issue.invoker, operation:issue.reader]
services:
  help-desk:
    description: Starts a session for each customer whom it has signed in.
    ceiling: [store:host, operation:issuer]
