# The Stripe Dashboard's export of payments. Amounts are in whole units. It does not
# say when it was made: give --as-of.
map: stripe-payments
source: stripe
timezone: UTC
missing: unsaid
columns:
  id:        {missing: error, optional: true}
  created:   {from: [Created date (UTC), Created (UTC)], type: timestamp, missing: error}
  currency:  {from: Currency, missing: error}
  amount:    {from: Amount, type: money, currency: row.currency, missing: error}
  refunded:  {from: Amount Refunded, type: money, currency: row.currency, missing: error}
  status:    {from: Status, missing: error}
  captured:  {from: Captured, type: bool}
  mode:      Mode
  converted: {from: Converted Currency, optional: true}
  fee:       {from: Fee, type: money, currency: row.converted, optional: true}
  customer:  {from: Customer ID, optional: true}
  dispute:   {from: Dispute Status, optional: true}
  disputed:  {from: Disputed Amount, type: decimal, optional: true}
when: has(row.id)               # a payment that was never attempted has no charge
let:
  status: row.status.lowerAscii().replace("_", " ")
  went_through: '["paid", "refunded", "partially refunded", "partial refund", "uncaptured", "disputed"]'
  dispute_columns: '(said(row.dispute) ? [has(row.dispute)] : []) + (said(row.disputed) ? [has(row.disputed) && row.disputed > 0] : [])'
facts:
  - node: {Charge: row.id}
    valid_from: row.created
    props:
      created_at: row.created
      amount: row.amount
      refunded: row.refunded
      status: 'status in went_through ? "succeeded" : row.status.lowerAscii()'
      captured: row.captured
      disputed: 'status == "disputed" || (dispute_columns.size() > 0 ? true in dispute_columns : has(row.dispute))'
      live: row.mode.lowerAscii() == "live"
      fee: 'has(row.converted) ? row.?fee : optional.none()'
  - node: {Customer: row.customer}
    when: has(row.customer)
    valid_from: always
  - edge: paid_by
    when: has(row.customer)
    from: {Charge: row.id}
    to: {Customer: row.customer}
    valid_from: row.created
  - covers: [paid_by]           # a guest's payment is known to have no customer
    when: '!has(row.customer)'
    of: {Charge: row.id}
    valid_from: row.created
  - covers: [captured_amount]   # the export has none, and leaves the API's as it is
    of: {Charge: row.id}
    valid_from: row.created
snapshot: [Charge, paid_by]
