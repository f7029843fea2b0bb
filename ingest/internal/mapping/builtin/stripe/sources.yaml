# Reads each charge and its refunds from Stripe when a decision needs them. Name it with --sources.
# Without it, the pack works on the exports and the events that you load.
stripe:
  http: https://api.stripe.com
  headers:
    Authorization: Bearer ${STRIPE_API_KEY}     # a restricted key that may only read charges and refunds
    Stripe-Version: 2026-08-26.dahlia           # whatever your account's default is
  timeout: 5s
  read:
    Charge:         {get: "/v1/charges/{id}", map: stripe-api, absent_on: 404}
    Charge.refunds: {get: "/v1/charges/{id}/refunds?limit=100", map: stripe-api, absent_on: 404}
  # The starter policy needs no events. To load disputes, or to use events in place of the reads, add:
  # events:
  #   stripe-api: {signature: stripe, secret: "${STRIPE_SIGNING_SECRET}"}
