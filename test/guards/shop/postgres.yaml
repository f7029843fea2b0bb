till:
  postgres: ${TILL_DATABASE}
  timeout: 30s
  read:
    Sale:         {query: "select id, total from sales where id = $1", map: sales}
    Sale.credits: {query: "select id, sale, amount from credits where sale = $1 order by id", map: credits}
