package rows

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/value"
)

// Debezium is the value of [Options.Envelope] for Debezium's change events.
const Debezium = "debezium"

// A Change is what a change event says about its row, beside the row's values.
type Change struct {
	Op Op
	At time.Time // when the database committed it
	// Sequence orders the changes that share that time, as those of one transaction do. It is digits, or empty if it is not known.
	Sequence string

	table, namespace string
}

// An Op is what happened to a row.
type Op uint8

// The kinds of change.
const (
	Written   Op = iota // inserted, updated, or read for a snapshot
	Deleted             // the row may have no true value but its key
	Truncated           // every row of the table is gone, and this one has no values
)

// IsOf reports whether the change is to a table, which may be named with its schema, or in MySQL its database.
func (c *Change) IsOf(table string) bool { return table == c.table || table == c.namespace+"."+c.table }

// A changeEvent is one message from Debezium. With Kafka Connect's schemas, it is the payload of another.
type changeEvent struct {
	Schema  *connectSchema `json:"schema"`
	Payload jsontext.Value `json:"payload"`

	Op     string                    `json:"op"`
	Before map[string]jsontext.Value `json:"before"`
	After  map[string]jsontext.Value `json:"after"`
	Source *changeSource             `json:"source"`

	Others map[string]jsontext.Value `json:",embed"`
}

// A changeSource says where and when a change was made.
type changeSource struct {
	Database string `json:"db"`
	Schema   string `json:"schema"`
	Table    string `json:"table"`
	Millis   int64  `json:"ts_ms"`
	Micros   int64  `json:"ts_us"` // older releases lack it

	LSN  jsontext.Value `json:"lsn"`  // PostgreSQL's
	File string         `json:"file"` // this and the rest are MySQL's and MariaDB's
	Pos  uint64         `json:"pos"`
	Row  uint64         `json:"row"`
}

// sequence returns the change's place in the database's own log.
func (s *changeSource) sequence() string {
	if lsn := string(s.LSN); allDigits(lsn) {
		return lsn
	}
	file, err := strconv.ParseUint(s.File[strings.LastIndexByte(s.File, '.')+1:], 10, 32)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d%012d%08d", file, s.Pos, s.Row)
}

// readChanges passes on the row of each change event. They may follow one another, or be in lists.
func (s *jsonFile) readChanges(emit func(Row) error) error {
	one := func() error {
		line := s.beginRow()
		text, err := s.decoder.ReadValue()
		if err != nil {
			return s.explain(err)
		}
		row, err := s.changedRow(text, line)
		if err != nil {
			return s.errorf(line, "%v", err)
		} else if row.Change == nil {
			return nil
		}
		return emit(row)
	}
	return s.eachTopValue(func() error { return s.each(']', one) }, one)
}

var errNoChangeEvent = errors.New(`this is not a change event, with "op", "source", and "before" or "after"; ` +
	"send Debezium's JSON as it is, with no transformation that unwraps it")

// changedRow returns a row with no change for a message that is about none, such as the tombstone after a delete.
func (s *jsonFile) changedRow(text jsontext.Value, line int) (Row, error) {
	var outer, e changeEvent
	err := json.Unmarshal(text, &outer)
	if outer.Payload == nil {
		e = outer
	} else if err == nil {
		text = outer.Payload
		err = json.Unmarshal(text, &e)
	}
	mistyped, _ := errors.AsType[*json.SemanticError](err)
	switch {
	case mistyped != nil && mistyped.JSONPointer.Parent() == "/source":
		return Row{}, fmt.Errorf("source.%s is not of the type that Debezium sends; send its JSON as it is", mistyped.JSONPointer.LastToken())
	case err != nil: // its text may quote a personal value
		return Row{}, errNoChangeEvent
	case text.Kind() == 'n' || e.isNotice():
		return Row{}, nil
	case e.Source == nil || e.Source.Table == "":
		return Row{}, errNoChangeEvent
	}
	change, err := e.change()
	if err != nil {
		return Row{}, err
	}
	image, side := e.After, "after"
	if change.Op == Deleted {
		image, side = e.Before, "before"
	}
	if image == nil && change.Op != Truncated {
		return Row{}, fmt.Errorf("the change has no %q, so its row is not known; give the table a primary key or a replica identity", side)
	}
	values, err := s.valuesOf(image, outer.Schema.field(side), line)
	return Row{Line: line, Values: values, Change: change}, err
}

// isNotice reports whether a message is a heartbeat, the bound of a transaction, a change of schema or an application's own.
func (e *changeEvent) isNotice() bool {
	has := func(key string) bool { return e.Others[key] != nil }
	isHeartbeat := has("ts_ms") && len(e.Others) == 1 && e.Source == nil && e.Before == nil && e.After == nil
	return e.Op == "m" || e.Op == "" && (isHeartbeat || has("event_count") && has("data_collections") || e.Source != nil && has("ddl"))
}

func (e *changeEvent) change() (*Change, error) {
	c := &Change{At: time.UnixMicro(e.Source.Micros).UTC(), Sequence: e.Source.sequence(), table: e.Source.Table, namespace: e.Source.Schema}
	if e.Source.Micros == 0 {
		c.At = time.UnixMilli(e.Source.Millis).UTC()
	}
	if c.namespace == "" {
		c.namespace = e.Source.Database
	}
	switch {
	case e.Op == "d":
		c.Op = Deleted
	case e.Op == "t":
		c.Op = Truncated
	case !slices.Contains([]string{"c", "u", "r"}, e.Op):
		return nil, errNoChangeEvent
	}
	if c.At.UnixMicro() <= 0 || !value.InCalendar(c.At) {
		return nil, errors.New("the change has no time in source.ts_us or source.ts_ms, so a late one could undo a newer one; send it whole")
	}
	return c, nil
}
