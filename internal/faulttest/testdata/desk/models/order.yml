{name: Order, table: orders, resource: order}
