-- Nothing here says whose orders to count. The guard does.
SELECT p.name AS product, sum(o.total) AS revenue
FROM orders o
JOIN products p ON p.id = o.product_id
/*%if since != null */
WHERE o.placed_on >= /* since */ '2026-03-01'
/*%end*/
GROUP BY p.name
ORDER BY revenue DESC
