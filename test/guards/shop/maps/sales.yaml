map: sales
source: till
columns: {id: id, total: {type: int}}
facts:
  - {node: {Sale: row.id}, props: {total: row.total}}
