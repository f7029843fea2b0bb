sources:
  shopify: {feeds: [Order, LineItem, Customer, OrderNumber, placed_by, item_of, numbered], lag: 1h}
nodes:
  Customer:                                     # its id is a keyed hash of the email
    email: {type: string, personal: true}
  Order:                                        # its id is the order's name, such as "#1001"
    placed_at: timestamp
    total: money
    refunded: {type: money, optional: true}     # a running total
    outstanding: {type: money, optional: true}  # the part of the total that was never paid
    financial_status: string                    # such as paid, pending or partially_refunded
    fulfilled_at: {type: timestamp, optional: true}
    cancelled_at: {type: timestamp, optional: true}
  LineItem:                                     # its id is its order's, and its place there
    name: string
    quantity: int
    price: decimal                              # of one, in the order's currency
    sku: {type: string, optional: true}
  OrderNumber:                                  # its id is Shopify's own for an order, which is all that a deletion tells
    deleted: {type: bool, optional: true}       # true, or no value
edges:
  placed_by: {from: Order, to: Customer, one: true, optional: true, inverse: orders}
  item_of:   {from: LineItem, to: Order, one: true, inverse: items}
  numbered:  {from: Order, to: OrderNumber}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
    changes:                                    # counts until an export's --as-of is late enough to hold it
      - {node: args.order, add: {refunded: args.amount}}
    runs_within: 10m
