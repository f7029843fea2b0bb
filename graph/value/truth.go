package value

// A Truth is a value of three-valued (Kleene) logic. The three are ordered, so
// "and" is the built-in min, and "or" is max.
type Truth uint8

// The three values. Maybe means that it is not known.
const (
	No Truth = iota
	Maybe
	Yes
)

// Not swaps Yes and No. What is not known stays so.
func (t Truth) Not() Truth { return Yes - t }
