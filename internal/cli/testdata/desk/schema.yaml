sources: {erp: {feeds: ["*"]}}
nodes:
  Order:
    total: money
    hold: {type: string, optional: true}
actions:
  pay: {effect: irreversible, redeem: required, args: {order: Order, amount: money}}
  look: {effect: read, args: {order: Order}}
