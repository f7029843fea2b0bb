-- The tables that sources.yaml reads.
create table users (id text primary key, email text not null);
create table payment_methods (
  id text primary key,
  user_id text not null references users,
  kind text not null,
  balance numeric(12, 2) -- only a gift card has one
);
create table products (id text primary key, name text not null);
create table items (
  id text primary key,
  product_id text not null references products,
  price numeric(12, 2) not null,
  available boolean not null
);
create table orders (
  id text primary key,
  user_id text not null references users,
  payment_method_id text not null references payment_methods,
  status text not null,
  total numeric(12, 2) not null
);
create table order_lines (
  id text primary key,
  order_id text not null references orders,
  item_id text not null references items,
  price numeric(12, 2) not null
);
create index on order_lines (order_id);
