name: Order
table: orders
permissions:
  read: [IsAuthenticated]
