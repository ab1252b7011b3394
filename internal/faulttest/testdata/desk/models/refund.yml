{name: Refund, table: refunds, resource: refund}
