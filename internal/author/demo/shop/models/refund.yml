name: Refund
table: refunds
resource: refund
mcp: {methods: [list]}
