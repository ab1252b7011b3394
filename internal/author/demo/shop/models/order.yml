name: Order
table: orders
resource: order
permissions: {create: []}
queryFields: [number, status, placed_on, total]
sort: -placed_on
populatePaths:
  - {path: product_id, fields: [id, name]}
writeFields: [status]
rest: /api/orders
mcp: {methods: [list, read, aggregate]}
