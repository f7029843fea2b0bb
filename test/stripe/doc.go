// Package stripe tests the Stripe starter's live reads. Stripe's own stripe-mock checks the calls and gives the shapes of
// the answers. It keeps no state, so a small stand-in serves the tests in which a refund is made.
package stripe
