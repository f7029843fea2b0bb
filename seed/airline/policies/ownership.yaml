policy: airline.user
version: 1
restricts: [book_reservation, send_certificate]
rules:
  - id: own-profile
    cites: A1; Book flight, Refunds and Compensation
    require: args.user_id == principal
    else: deny
    because: This is another customer's profile.
    remedy: Act only for the customer in this conversation.
---
policy: airline.reservation
version: 2
valid_from: always
restricts: [update_reservation_flights, update_reservation_baggages, update_reservation_passengers, cancel_reservation]
use: [reservation]
rules:
  - id: own-reservation
    cites: A1; Modify flight, Cancel flight
    require: reservation.booked_by == principal
    else: deny
    because: Reservation ${reservation.id} belongs to another customer.
    remedy: Act only on the reservations of the customer in this conversation.
  - id: not-cancelled
    cites: Cancel flight
    require: '!has(reservation.status)'
    else: deny
    because: Reservation ${reservation.id} has already been cancelled.
    remedy: Offer a new booking.
