map: users
source: backend
columns:
  id:
  email: {personal: true}
facts:
  - {node: {User: row.id}, props: {email: row.email}}
