# Charges, refunds and disputes as Stripe's API gives them: alone, in a list, or in
# an event. Other objects give no facts.
map: stripe-api
source: stripe
within: data
columns:
  envelope: object
  sent:     {from: created, type: int}
  event:    id
  kind:     [data.object.object, object]
  id:       [data.object.id, id]
  created:  {from: [data.object.created, created], type: int}
  currency: [data.object.currency, currency]
  amount:   {from: [data.object.amount, amount], type: int}
  status:   [data.object.status, status]
  live:     {from: [data.object.livemode, livemode], type: bool, missing: unsaid}
  reason:   {from: [data.object.reason, reason], missing: blank}
  allow:    {from: [data.object.metadata.precept_decision, metadata.precept_decision], missing: blank}
  charge:   {from: [data.object.charge.id, data.object.charge, charge.id, charge], optional: true}
  customer: {from: [data.object.customer.id, data.object.customer, customer.id, customer], optional: true, missing: unsaid}
  refunded: {from: [data.object.amount_refunded, amount_refunded], type: int}
  previous: {from: data.previous_attributes.amount_refunded, type: int, missing: blank}
  captured: {from: [data.object.captured, captured], type: bool, missing: unsaid}
  taken:    {from: [data.object.amount_captured, amount_captured], type: int, missing: unsaid}
  disputed: {from: [data.object.disputed, disputed], type: bool, missing: unsaid}
  more:     {from: [data.object.refunds.has_more, refunds.has_more], type: bool, missing: blank}
  refunds:
    from: [data.object.refunds.data, refunds.data]
    type: list<record>
    missing: blank
    fields:
      id:      {missing: error}
      created: {type: int, missing: error}
      amount:  {type: int, missing: error}
      status:  {missing: error}
      reason:
      allow:   {from: metadata.precept_decision}
when: row.kind in ["charge", "refund", "dispute"]
let:
  is_charge: row.kind == "charge"
  is_event: row.envelope == "event"
  created: timestamp(row.created)
  currency: row.currency.upperAscii()
  # Stripe's smallest units are not always ISO 4217's: it sends ISK and UGX in hundredths.
  units: >
    currency in ["BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"] ? 1
    : currency in ["BHD", "JOD", "KWD", "OMR", "TND"] ? 1000 : 100
  unit: money(1, currency) * (1).div(units, 3)
  amount: row.amount * unit
  # Events are dated to the second, and several often share one. Microseconds put
  # those in the order in which a payment goes, whatever order they arrive in.
  stages: >
    {"pending": 1, "requires_action": 2, "succeeded": 3, "failed": 4, "canceled": 5,
     "warning_needs_response": 1, "warning_under_review": 2, "warning_closed": 3,
     "needs_response": 4, "under_review": 5, "appeal_needs_response": 6, "appeal_under_review": 7,
     "prevented": 8, "won": 9, "lost": 10}
  stage: stages[?row.status].orValue(0)
  charge_stage: >
    stage + (said(row.captured) && row.captured ? 10 : 0)
    + 20 * (row.amount > 0 ? int((row.refunded * 20000).div(row.amount, 0, "up")) : 0)
    + (said(row.disputed) && row.disputed ? 500000 : 0)
  has_total: is_charge && is_event && row.refunded > 0
  total_id: '"%s/%d/%d/%d".format([row.id, row.sent, row.?previous.orValue(row.refunded), row.refunded])'
  second: 'is_event ? optional.of(timestamp(row.sent)) : optional.none()'
as_of: 'second.optMap(t, t + duration(string(is_charge ? charge_stage : stage) + "us"))'
sequence: 'is_event && is_charge ? optional.of(row.refunded) : optional.none()'   # for totals that are too close for a microsecond
ref: 'is_event ? optional.of(row.event) : optional.none()'
facts:
  - node: {Charge: row.id}
    when: is_charge
    valid_from: created
    props:
      created_at: created
      amount: amount
      refunded: row.refunded * unit
      status: row.status
      captured: row.captured
      captured_amount: row.taken * unit
      disputed: row.disputed
      live: row.live
  - node: {Customer: row.customer}
    when: is_charge && has(row.customer)
    valid_from: always
  - edge: paid_by
    when: is_charge && has(row.customer)
    from: {Charge: row.id}
    to: {Customer: row.customer}
    valid_from: created
  - covers: [paid_by]           # a guest's payment is known to have no customer
    when: is_charge && !has(row.customer)
    of: {Charge: row.id}
    valid_from: created

  # Each total is kept, to tell which refunds of its own second the latest holds.
  - node: {RefundTotal: total_id}
    when: has_total
    valid_from: created
    props: {told_at: timestamp(row.sent), amount: row.refunded * unit, previous: 'row.?previous.optMap(p, p * unit)'}
  - edge: totals
    when: has_total
    from: {Charge: row.id}
    to: {RefundTotal: total_id}
    valid_from: created
  - covers: [totals]            # they are only those that came as events, so a live read needs no other read for them
    when: is_charge && !is_event && row.refunded > 0
    of: {Charge: row.id}
    valid_from: created

  # The refunds that a charge carries within it.
  - node: {Refund: item.id}
    each: &within 'is_charge ? row.?refunds.orValue([]) : []'
    as_of: &within_as_of second.optMap(t, t + duration(string(stages[?item.status].orValue(0)) + "us"))
    decision: item.allow
    valid_from: timestamp(item.created)
    props:
      created_at: timestamp(item.created)
      amount: item.amount * unit
      status: item.status
      reason: item.reason
  - edge: charge
    each: *within
    as_of: *within_as_of
    decision: item.allow
    from: {Refund: item.id}
    to: {Charge: row.id}
    valid_from: timestamp(item.created)
  - covers: [refunds]           # a list that was whole is so no longer once refunds come without it
    let: {whole: has(row.refunds) && has(row.more) && !row.more}
    when: is_charge && (whole || row.refunded > 0)
    retract: '!whole'
    of: {Charge: row.id}
    valid_from: created

  - node: {Refund: row.id}
    when: row.kind == "refund"
    decision: row.allow         # the ALLOW, where the tool put its id in the refund's metadata
    valid_from: created
    props: &outcome {created_at: created, amount: amount, status: row.status, reason: row.reason}
  - edge: charge
    when: row.kind == "refund"
    decision: row.allow
    from: {Refund: row.id}
    to: {Charge: row.charge}
    valid_from: created

  - node: {Dispute: row.id}
    when: row.kind == "dispute"
    valid_from: created
    props: *outcome
  - edge: contests
    when: row.kind == "dispute"
    from: {Dispute: row.id}
    to: {Charge: row.charge}
    valid_from: created
  - node: {Charge: row.charge}  # the dispute's event may be the only one that tells
    when: row.kind == "dispute"
    as_of: second.optMap(t, t + duration("999999us"))
    valid_from: created
    props: {disputed: "true"}
