# Reads the tables of tables.sql live, in place of the pack's facts. Name it with --sources.
backend:
  postgres: ${RETAIL_URL}
  read:
    User:          {map: users, query: "select id, email from users where id = $1"}
    PaymentMethod: {map: payment-methods, query: "select id, user_id, kind, balance from payment_methods where id = $1"}
    Product:       {map: products, query: "select id, name from products where id = $1"}
    Item:          {map: items, query: "select id, product_id, price, available from items where id = $1"}
    Order:         {map: orders, query: "select id, user_id, payment_method_id, status, total from orders where id = $1"}
    Order.lines:   {map: order-lines, query: "select id, order_id, item_id, price from order_lines where order_id = $1 order by id"}
