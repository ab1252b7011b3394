name: Refund
table: refunds
permissions:
  read: [IsAuthenticated]
  create: [IsAuthenticated]
