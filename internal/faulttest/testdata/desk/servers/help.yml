description: Help with one order.
sessions: {issued: {by: chat, for: order, role: "order:agent"}}
tools:
  orders: {model: Order, method: list}
  refund: {operation: refund}
limits: {callsPerMinute: 30}
