// Package plans tests ValidatePlan: that a plan is judged as running it would be, and that it leaves nothing behind.
package plans
