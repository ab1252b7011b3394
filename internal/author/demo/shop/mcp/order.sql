SELECT o.number, o.status, o.total, p.name AS product, c.name AS customer
FROM orders o
JOIN products p ON p.id = o.product_id
JOIN customers c ON c.id = o.customer_id
WHERE o.number = /* number */ 'T-101'
