map: order-lines
source: backend
columns:
  id:
  order_id:
  item_id:
  price: {type: decimal}
facts:
  - {node: {Line: row.id}, props: {price: row.price}}
  - {edge: line_of, from: {Line: row.id}, to: {Order: row.order_id}}
  - {edge: item, from: {Line: row.id}, to: {Item: row.item_id}}
