SELECT id, total, (SELECT coalesce(sum(amount), 0) FROM refunds WHERE order_id = orders.id) AS refunded
FROM orders
WHERE customer_id = /* customer */ 1 AND number = /* number */ 'T-101' AND status = 'shipped'
