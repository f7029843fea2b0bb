map: items
source: backend
columns:
  id:
  product_id:
  price: {type: decimal}
  available: {type: bool}
facts:
  - {node: {Item: row.id}, props: {price: row.price, available: row.available}}
  - {edge: variant_of, from: {Item: row.id}, to: {Product: row.product_id}}
