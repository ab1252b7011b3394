name: Product
table: products
allowAnonymous: true
permissions:
  list: [IsAny]
  read: [IsAny]
fields:
  cost: {read: IsAdmin}
queryFields: [name, price]
rest: /api/products
mcp: {ui: table}
