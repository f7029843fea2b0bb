map: products
source: backend
columns:
  id:
  name:
facts:
  - {node: {Product: row.id}, props: {name: row.name}}
