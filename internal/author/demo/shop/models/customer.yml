name: Customer
table: customers
resource: customer
fields:
  email: {mask: email, unmask: "can('read.contact')"}
queryFields: [name]
mcp: {}
