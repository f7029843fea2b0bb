# Shopify's webhooks that carry a whole order, such as orders/updated, with its refunds, and orders/delete. They give
# the same nodes as shopify-orders. The topic's header is not signed, so only the body says what it is.
map: shopify-webhooks
source: shopify
columns:
  gid:       {from: admin_graphql_api_id, missing: blank}
  id:        {from: id, missing: blank}
  name:      name
  email:     {from: email, optional: true, personal: true, missing: unsaid}
  created:   {from: created_at, type: timestamp, missing: blank}
  updated:   {from: updated_at, type: timestamp}
  cancelled: {from: cancelled_at, type: timestamp, optional: true}
  currency:  currency
  total:     {from: total_price, type: money, currency: row.currency}
  unpaid:    {from: total_outstanding, type: money, currency: row.currency}
  shown:     {from: total_price_set.presentment_money.amount, type: decimal, missing: blank}
  shown_in:  {from: total_price_set.presentment_money.currency_code, missing: blank}
  status:    financial_status
  sent:      {from: fulfillment_status, missing: blank}
  parcels:
    from: fulfillments
    type: list<record>
    missing: blank
    fields: {status: , created: {from: created_at, type: timestamp}}
  refunds:
    type: list<record>
    fields:
      note: {missing: blank}
      transactions:
        type: list<record>
        fields: {kind: , status: , currency: , amount: {type: decimal}}
  items:
    from: line_items
    type: list<record>
    missing: unsaid
    fields:
      name:     {missing: error}
      quantity: {type: int, missing: error}
      price:    {type: decimal, missing: error}
      sku:      {missing: blank}
# The number is that of the made-up order of "Send test notification", whose name a real order may have.
when: (names_order || is_deletion) && number != "820982911946154508"
let:
  names_order: has(row.gid) && row.gid.startsWith("gid://shopify/Order/")
  is_deletion: '!has(row.created) && !readable(row.name) && (names_order || has(row.id) && !has(row.gid))'
  is_order: '!is_deletion'
  number: 'names_order ? row.gid.split("/")[4] : row.id'
  customer: hash(row.email)
  # A refund that is still pending counts.
  returned: row.refunds.map(r, r.transactions).flatten().filter(t, t.kind == "refund" && !(t.status in ["failure", "error"]))
  in_ours: returned.filter(t, t.currency == row.currency).sum(t, t.amount)
  foreign: returned.filter(t, t.currency != row.currency)
  # A customer is refunded in the currency that they paid in. That counts as the same part of the order's total.
  has_rate: has(row.shown) && row.shown > 0 && has(row.shown_in) && foreign.all(t, t.currency == row.shown_in)
  converted: 'size(foreign) == 0 ? decimal(0) : (foreign.sum(t, t.amount) * row.total.amount).div(row.shown, 6, "up")'
  # Where the body does not show how much has gone back, all of it may have.
  in_doubt: size(foreign) > 0 && !has_rate || size(returned) == 0 && row.status in ["partially_refunded", "refunded"]
  refunded: 'in_doubt ? row.total : (money(1, row.currency) * (in_ours + converted)).round()'
  delivered: row.?parcels.orValue([]).filter(p, has(p.status) && p.status == "success" && has(p.created)).map(p, p.created).sort()
  is_fulfilled: has(row.sent) && row.sent == "fulfilled" && size(delivered) > 0
  stages: >
    {"pending": 1, "authorized": 2, "partially_paid": 3, "paid": 4, "partially_refunded": 5, "refunded": 6, "expired": 7, "voided": 8}
# A deletion has no date. It needs none, since nothing undoes it, so it takes one from before any order.
as_of: 'is_order ? row.updated : timestamp("2000-01-01T00:00:01Z")'
# updated_at is to the second. Within one, the order that has gone furthest wins, whichever arrives last.
sequence: >
  is_deletion ? 0 : (has(row.cancelled) ? 1000000000000000000 : 0) + int((refunded.amount * 1000).round(0)) * 100
  + stages[?row.status].orValue(9) * 10 + (is_fulfilled ? 1 : 0)
facts:
  - node: {OrderNumber: number}
    when: is_deletion
    valid_from: always
    props: {deleted: "true"}
  - node: {OrderNumber: number}
    when: is_order
    valid_from: always
  - covers: [deleted]           # which leaves a deletion as it is, whichever arrives first
    when: is_order
    of: {OrderNumber: number}
    valid_from: always
  - edge: numbered
    when: is_order
    from: {Order: row.name}
    to: {OrderNumber: number}
    valid_from: always
  - covers: [numbered]          # a later order may take the name of a deleted one
    when: is_order
    of: {Order: row.name}
    valid_from: always
    snapshot: true
  # The total holds each ALLOW whose tool gave its id as the refund's note. Of equal lines the first is read, so the newest leads.
  - node: {Order: row.name}
    each: >
      is_deletion ? [] : row.refunds.filter(r, has(r.note) && r.transactions.exists(t, t.kind == "refund" && !(t.status in ["failure", "error"]))).reverse()
    decision: item.note
    valid_from: row.created
    props: {refunded: refunded}
  - node: {Order: row.name}
    when: is_order
    valid_from: row.created
    props:
      placed_at: row.created
      total: row.total
      refunded: refunded
      outstanding: row.unpaid
      financial_status: row.status
      fulfilled_at: 'is_fulfilled ? optional.of(delivered[size(delivered) - 1]) : optional.none()'
      cancelled_at: row.cancelled
  - node: {Customer: customer}
    when: is_order && has(row.email)
    valid_from: always
    props: {email: 'row.email.lowerAscii()'}
  - edge: placed_by
    when: is_order && has(row.email)
    from: {Order: row.name}
    to: {Customer: customer}
    valid_from: row.created
  - covers: [placed_by]         # an order with no email is known to have no customer
    when: is_order && !has(row.email)
    of: {Order: row.name}
    valid_from: row.created
    snapshot: true
  - node: {LineItem: 'row.name + "/" + string(item + 1)'}
    each: &places 'lists.range(is_order ? size(row.items) : 0)'
    valid_from: always
    props: {name: 'row.items[item].name', quantity: 'row.items[item].quantity', price: 'row.items[item].price', sku: 'row.items[item].?sku'}
  - edge: item_of
    each: *places
    from: {LineItem: 'row.name + "/" + string(item + 1)'}
    to: {Order: row.name}
    valid_from: always
  - covers: [items]             # an edited order loses the items that it no longer lists
    when: is_order
    of: {Order: row.name}
    valid_from: always
    snapshot: true
