description: Help for one customer.
instructions: Look an order up before you refund it. Never promise a refund; the receipt says whether it was accepted.
sessions:
  issued: {by: help-desk, for: customer, role: "customer:guest", beforeVerification: [products]}
tools:
  products: {model: Product, method: list}
  my_orders: {model: Order, method: list, description: "List the customer's orders, latest first."}
  refund: {operation: refund-order}
  refund_status: {status: refund-order}
limits: {callsPerMinute: 60}
