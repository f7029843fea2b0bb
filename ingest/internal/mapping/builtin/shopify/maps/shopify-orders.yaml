# Shopify's export of orders. It has a row for each line item, and an order's own
# fields are on the first of its rows. It does not say when it was made: give --as-of.
map: shopify-orders
source: shopify
columns:
  name:      Name
  id:        {from: Id, type: int, optional: true, missing: unsaid}
  email:     {from: Email, optional: true, personal: true, missing: unsaid}
  created:   {from: Created at, type: timestamp, optional: true}
  currency:  {from: Currency, optional: true}
  total:     {from: Total, type: money, currency: row.currency}
  refunded:  {from: Refunded Amount, type: money, currency: row.currency}
  unpaid:    {from: Outstanding Balance, type: money, currency: row.currency, missing: blank}
  status:    {from: Financial Status, optional: true}
  fulfilled: {from: Fulfilled at, type: timestamp, optional: true, missing: unsaid}
  cancelled: {from: Cancelled at, type: timestamp, optional: true, missing: unsaid}
  item:      {from: Lineitem name, missing: unsaid}
  quantity:  {from: Lineitem quantity, type: int, missing: unsaid}
  price:     {from: Lineitem price, type: decimal, missing: unsaid}
  sku:       {from: Lineitem sku, optional: true, missing: unsaid}
group: row.name
same: row.created               # Shopify lets two orders have one name
let:
  heads_order: has(row.currency) || has(row.status) || position == 1
  has_number: heads_order && readable(row.id)   # a spreadsheet may have rounded it
  item_id: row.name + "/" + string(position)
  customer: hash(row.email)
checks:
  - require: '!heads_order || has(row.created) && has(row.currency) && has(row.status)'
    because: the order has no Created at, Currency or Financial Status; they belong on the first of its rows
facts:
  - node: {Order: row.name}
    when: heads_order
    valid_from: row.created
    props:
      placed_at: row.created
      total: row.total
      refunded: row.refunded
      outstanding: row.unpaid
      financial_status: row.status.lowerAscii()
      fulfilled_at: row.fulfilled
      cancelled_at: row.cancelled
  - node: {OrderNumber: string(row.id)}
    when: has_number
    valid_from: always
  - covers: [deleted]           # which leaves a deletion as it is, whichever arrives first
    when: has_number
    of: {OrderNumber: string(row.id)}
    valid_from: always
  - edge: numbered
    when: has_number
    from: {Order: row.name}
    to: {OrderNumber: string(row.id)}
    valid_from: always
  - covers: [numbered]          # a later order may take the name of a deleted one
    when: has_number
    of: {Order: row.name}
    valid_from: always
    snapshot: true
  - node: {Customer: customer}
    when: heads_order && has(row.email)
    valid_from: always
    props: {email: 'row.email.lowerAscii()'}
  - edge: placed_by
    when: heads_order && has(row.email)
    from: {Order: row.name}
    to: {Customer: customer}
    valid_from: row.created
  - covers: [placed_by]         # an order with no email is known to have no customer
    when: heads_order && !has(row.email)
    of: {Order: row.name}
    valid_from: row.created
    snapshot: true
  - node: {LineItem: item_id}
    when: row.item != ""
    valid_from: always
    props: {name: row.item, quantity: row.quantity, price: row.price, sku: row.sku}
  - edge: item_of
    when: row.item != ""
    from: {LineItem: item_id}
    to: {Order: row.name}
    valid_from: always
  - covers: [items]             # an export has all of an order's items, so an edited order loses the others
    when: heads_order
    of: {Order: row.name}
    valid_from: always
    snapshot: true
snapshot: [Order, LineItem, placed_by, item_of]
