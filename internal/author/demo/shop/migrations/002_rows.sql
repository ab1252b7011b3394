-- +goose Up
INSERT INTO products (name, price, cost) VALUES
  ('Assam', 8.50, 3.10), ('Sencha', 12.00, 5.40), ('Oolong', 19.90, 8.75), ('Cast-iron teapot', 149.00, 61.00);
INSERT INTO stores (name) VALUES ('Harbour'), ('Hill');
INSERT INTO customers (store_id, name, email) VALUES
  (1, 'Ines Duarte', 'ines@example.com'), (1, 'Kofi Mensah', 'kofi@example.com'), (2, 'Mei Tanaka', 'mei@example.com');
INSERT INTO orders (customer_id, product_id, number, placed_on, status, total) VALUES
  (1, 2, 'T-101', '2026-03-02', 'shipped', 24.00),
  (1, 4, 'T-102', '2026-03-09', 'shipped', 149.00),
  (2, 1, 'T-103', '2026-03-11', 'shipped', 25.50),
  (3, 3, 'T-104', '2026-03-16', 'shipped', 39.80),
  (1, 3, 'T-105', '2026-03-23', 'open', 19.90),
  (3, 4, 'T-106', '2026-03-30', 'open', 149.00);
