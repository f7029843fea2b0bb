policy: airline.flights
version: 1
restricts: [book_reservation, update_reservation_flights]
use: [flights]
rules:
  - id: at-least-one
    cites: A5; Book flight, Change flights
    require: listed.size() > 0
    else: deny
    because: No flight is listed.
    remedy: List every flight of the trip, including those that stay as they are.
  - id: exist
    cites: A5; Flight
    require: all_exist
    else: deny
    because: The timetable has no ${not_found.join(", ")}.
    remedy: Search for flights again, and write dates as YYYY-MM-DD.
  - id: listed-once
    cites: A5; Book flight, Change flights
    require: listed.distinct().size() == listed.size()
    else: deny
    because: The same flight is listed twice on one date.
    remedy: List a flight once, however many passengers take it.
