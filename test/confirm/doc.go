// Package confirm tests "else: confirm" through a whole tenant: who can give a principal's yes, and what it is bound to.
package confirm
