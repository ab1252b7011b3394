-- +goose Up
CREATE TABLE products (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  price NUMERIC(8,2) NOT NULL,
  cost NUMERIC(8,2) NOT NULL
);
CREATE TABLE stores (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL
);
CREATE TABLE customers (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  store_id INTEGER NOT NULL REFERENCES stores (id),
  name TEXT NOT NULL,
  email TEXT NOT NULL
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  customer_id INTEGER NOT NULL REFERENCES customers (id),
  product_id INTEGER NOT NULL REFERENCES products (id),
  number TEXT NOT NULL UNIQUE,
  placed_on DATE NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('open', 'shipped')),
  total NUMERIC(8,2) NOT NULL
);
CREATE TABLE refunds (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  order_id INTEGER NOT NULL REFERENCES orders (id),
  amount NUMERIC(8,2) NOT NULL CHECK (amount > 0),
  payment TEXT
);
CREATE INDEX customers_by_store ON customers (store_id);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE INDEX refunds_by_order ON refunds (order_id);
