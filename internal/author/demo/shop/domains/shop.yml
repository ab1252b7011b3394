domains:
  orderNumber: {type: string, pattern: 'T-\d+', description: "An order's number, such as T-101."}
