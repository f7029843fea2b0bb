till:
  http: ${TILL_URL}
  timeout: 30s
  read:
    Sale:         {get: "/sales/{id}", map: sales}
    Sale.credits: {get: "/sales/{id}/credits", map: credits}
