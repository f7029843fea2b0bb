policy: airline.cancel
version: 2
valid_from: always
permits: [cancel_reservation]
use: [reservation]
let:
  free_to_cancel: >
    now - reservation.created_at <= duration("24h") || reservation.cabin == "business" || held.exists(d, d.status == "cancelled")
rules:
  - id: not-flown
    cites: A14; Cancel flight
    require: '!flown'
    else: deny
    because: A flight of this reservation has already taken off.
    remedy: Transfer the customer to a human agent.
  - id: grounds
    cites: A15; Cancel flight
    require: free_to_cancel || reservation.insured
    else: deny
    because: The booking is over 24 hours old, uninsured and not in business class, and the airline cancelled none of its flights.
  - id: insured-reason
    cites: A15; Cancel flight, and Book flight, Travel insurance
    when: reservation.insured
    require: free_to_cancel
    else: review
    because: Only the insurance could cover this cancellation, and the call does not give the reason.
    remedy: Have a person confirm that the reason is health or weather.
