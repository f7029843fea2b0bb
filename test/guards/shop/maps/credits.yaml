map: credits
source: till
columns: {id: id, sale: sale, amount: {type: int}}
facts:
  - {node: {Credit: row.id}, props: {amount: row.amount}}
  - {edge: credit_of, from: {Credit: row.id}, to: {Sale: row.sale}}
