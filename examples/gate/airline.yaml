# The policy of tau-bench's airline agent, as far as a tool call can break it.
# Its clock stands at 15:00 on 15 May 2024, and its times have no zone.
version: 1

facts:
  user_agreed:
    means: agreement
    in: last_user
  asked_to_cancel:
    like:
      - I want to cancel my reservation
      - please cancel the flight
      - cancel it
      - go ahead with the cancellation
      - I'd like to call off the trip
      - I can't take this flight any more
      - I'd like a refund for this booking
    unlike:
      - the airline cancelled my flight
      - what is the cancellation policy
      - I want to change my flight
      - I want to book a flight
      - my reservation number is ABC123
    in: user_texts

  # What the tools have said. Every tool that changes a reservation returns it whole.
  records: results.map(r, r.value).filter(v, type(v) == map)
  versions: records.filter(v, has(v.reservation_id) && v.reservation_id == args.reservation_id)
  looked_up: size(versions) > 0
  booking: versions[size(versions) - 1]
  profiles: records.filter(v, has(v.membership))
  tier: profiles[size(profiles) - 1].membership
  bookings: records.filter(v, has(v.passengers))

  booked_within_a_day: booking.created_at >= "2024-05-14T15:00:00"
  partly_flown: booking.flights.exists(f, f.date < "2024-05-15")
  refundable: booked_within_a_day || booking.cabin == "business" || booking.insurance == "yes"
  flights_change: >
    size(args.flights) != size(booking.flights) || args.flights.exists(new,
      !booking.flights.exists(f, f.flight_number == new.flight_number && f.date == new.date))
  paid_with: args.payment_methods.map(p, p.payment_id)
  free_bags_each: >
    {"basic_economy": 0, "economy": 1, "business": 2}[args.cabin]
    + {"regular": 0, "silver": 1, "gold": 2}[tier]
    - (tier == "gold" && args.cabin == "business" ? 1 : 0)
  free_bags: free_bags_each * size(args.passengers)

rules:
  - name: confirm_first
    tools: [book_reservation, update_reservation_*]
    when: "!user_agreed"
    reason: List the details and get the user's yes before changing a booking.

  - name: look_up_first
    tools: [cancel_reservation, update_reservation_*]
    when: "!looked_up"
    reason: Read the reservation before changing it.

  - name: cancel_only_on_request
    tools: cancel_reservation
    when: "!asked_to_cancel && !user_agreed"
    reason: The user has not asked to cancel.

  - name: cancel_not_allowed
    tools: cancel_reservation
    when: looked_up && (partly_flown || !refundable)
    reason: Only an unflown trip that is new, insured or in business class can be cancelled.

  - name: basic_economy_is_fixed
    tools: update_reservation_flights
    when: looked_up && booking.cabin == "basic_economy" && flights_change
    reason: The flights of a basic economy reservation cannot be changed.

  - name: no_certificate_for_changes
    tools: update_reservation_flights
    when: args.payment_id.startsWith("certificate")
    reason: A change is paid by gift card or credit card.

  - name: bags_are_only_added
    tools: update_reservation_baggages
    when: looked_up && args.total_baggages < booking.total_baggages
    reason: Checked bags cannot be removed.

  - name: same_number_of_passengers
    tools: update_reservation_passengers
    when: looked_up && size(args.passengers) != size(booking.passengers)
    reason: The number of passengers cannot change.

  - name: booking_limits
    tools: book_reservation
    when: >
      size(args.passengers) > 5
      || size(paid_with.filter(p, p.startsWith("certificate"))) > 1
      || size(paid_with.filter(p, p.startsWith("credit_card"))) > 1
      || size(paid_with.filter(p, p.startsWith("gift_card"))) > 3
    reason: At most five passengers, one certificate, one credit card and three gift cards.

  - name: bag_allowance
    tools: book_reservation
    when: >
      size(profiles) > 0 && args.nonfree_baggages
        != (args.total_baggages > free_bags ? args.total_baggages - free_bags : 0)
    reason: The paid bags do not match the member's free allowance.

  - name: compensation_not_due
    tools: send_certificate
    when: >
      !bookings.exists(b,
        (b.insurance == "yes" || b.cabin == "business" || profiles.exists(p, p.membership != "regular"))
        && (args.amount == 50 * size(b.passengers) || args.amount == 100 * size(b.passengers)))
    reason: >
      A certificate is 50 or 100 a passenger, for members, the insured and business class only.
