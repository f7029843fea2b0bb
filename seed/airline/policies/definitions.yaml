# The reservation that a request names, as it stands.
definitions: reservation
let:
  reservation: args.reservation_id
  paid: 'has(reservation.itinerary) ? reservation.itinerary : reservation.legs.transformMapEntry(i, l, {l.departure.id: l.price})'
  held: paid.map(id, lookup("Departure", id).value())
  # The legs count too, since they may be newer than an itinerary that no covers line has booked.
  flown: (held + reservation.legs.map(l, l.departure)).exists(d, d.status in ["flying", "landed"])
---
# The flights that a request lists. A rule that reads `departures` first checks `all_exist`.
definitions: flights
let:
  listed: args.flights.map(f, f.flight_number + "@" + f.date)
  # The pattern keeps out text that is no id at all, which lookup would take for an error.
  not_found: >
    listed.filter(id, !(id.matches(r"^\w{1,20}@\d{4}-\d\d-\d\d$") && lookup("Departure", id).hasValue()))
  all_exist: not_found.size() == 0
  departures: listed.map(id, lookup("Departure", id).value())
---
# Free bags per passenger are the sum of the two allowances.
definitions: bags
let:
  bags_by_cabin: '{"basic_economy": 0, "economy": 1, "business": 2}'
  bags_by_membership: '{"regular": 0, "silver": 1, "gold": 2}'
  bag_fee: decimal(50)
