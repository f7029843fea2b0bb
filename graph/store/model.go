package store

import "time"

// A Model describes records to a store that people can query too. The embedded store needs none.
type Model struct {
	// Links lists the types of link that records may have.
	Links []string
	// Indexes lists, by label, the property of a [Copy] that people look up.
	Indexes map[string]string
	// Copy returns the readable copy of a record.
	Copy func(Record) Copy
	// Target returns the label and the properties of a link's target, until a record has that key.
	Target func(key string) (label string, props map[string]any)
	// Row returns what a store with SQL views shows of a record.
	Row func(Record) Row
}

// A Row is what the views see of a record: nothing, for the zero value. Precept never reads it back.
type Row struct {
	JSON []byte    // an object, with no NUL in any of its strings
	Time time.Time // of an entry
}

// A Copy is what people see of a record. Precept never reads it back.
type Copy struct {
	// Props holds strings, bools, int64s, times and lists of strings. None is
	// called key, body, label, tenant or commit.
	Props map[string]any
	// Links are further relationships. They have no Order.
	Links []Link
}
