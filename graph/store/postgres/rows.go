package postgres

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/precept-graph/precept/graph/store"
)

// A record's key in the table starts with its tenant's name and a separator. A link's
// key is that of its list, which is the tenant, the type and the target, and then its order.
const separator = "\x00"

func (t *tenant) fullKey(key string) []byte {
	return append(append(make([]byte, 0, len(t.prefix)+len(key)), t.prefix...), key...)
}

func (t *tenant) fullKeys(keys []string) [][]byte {
	full := make([][]byte, len(keys))
	for i, key := range keys {
		full[i] = t.fullKey(key)
	}
	return full
}

// longestTarget is the length past which a target is hashed, since an index takes keys of up to 2,700 bytes.
const longestTarget = 200

// appendList appends what the keys of the links of one type to one target start with.
func (t *tenant) appendList(b []byte, typ, to string) []byte {
	b = append(append(append(b, t.prefix...), typ...), separator...)
	if len(to) > longestTarget {
		sum := sha256.Sum256([]byte(to))
		b = fmt.Appendf(b, "\xff%x", sum) // no UTF-8 starts so
	} else {
		b = append(b, to...)
	}
	return append(b, separator...)
}

// rows are the parameters of the function write in tables.sql.
type rows struct {
	keys, labels, bodies, ownLinks, copies, times *column // of records
	links, linked, numbers                        *column // of links
}

func newRows(bodyBytes int) *rows {
	bytes, text := func() *column { return newColumn(pgtype.ByteaOID, 0) }, func() *column { return newColumn(pgtype.TextOID, 0) }
	return &rows{
		keys: bytes(), labels: text(), bodies: newColumn(pgtype.ByteaOID, bodyBytes), ownLinks: bytes(), copies: text(), times: newColumn(pgtype.Int8OID, 0),
		links: bytes(), linked: bytes(), numbers: bytes(),
	}
}

func (r *rows) addLink(key, record, numbers []byte) {
	r.links.add(key)
	r.linked.add(record)
	r.numbers.add(numbers)
}

// A run is links of serial records that differ only in their numbers. It is one row: that of the first, with the numbers of the rest.
type run struct {
	key, record, numbers []byte
	last                 string
}

// longestRun keeps the row of a run small enough to stay in its page.
const longestRun = 100

// queueRecords adds the writing of some records to a batch. Under the lock, serial records
// are known to be new, so their links are packed into runs, and no row is looked for first.
func (t *tenant) queueRecords(b *pgx.Batch, recs []store.Record, isLocked bool) error {
	var serialBytes, otherBytes int
	for _, rec := range recs {
		if isLocked && rec.Serial {
			serialBytes += 4 + len(rec.Body)
		} else {
			otherBytes += 4 + len(rec.Body)
		}
	}
	e := encoder{tenant: t, serial: newRows(serialBytes), other: newRows(otherBytes), open: map[store.Link]int{}}
	for _, rec := range recs {
		if !isLocked || !rec.Serial {
			e.addOther(rec)
		} else if err := e.addSerial(rec); err != nil {
			return err
		}
	}
	for _, r := range e.runs {
		e.serial.addLink(r.key, r.record, r.numbers)
	}
	for _, r := range []*rows{e.serial, e.other} {
		if r.keys.length() > 0 {
			b.Queue("select precept_store.write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", t.name, r == e.serial,
				r.keys, r.labels, r.bodies, r.ownLinks, r.copies, r.times, r.links, r.linked, r.numbers)
		}
	}
	return nil
}

// An encoder turns the records of one write into rows.
type encoder struct {
	*tenant
	serial, other *rows
	runs          []run
	open          map[store.Link]int // the runs that may grow, by their links without the numbers
}

func (e *encoder) addRecord(to *rows, key []byte, rec store.Record, ownLinks []byte) {
	row := e.db.model.Row(rec)
	var micros []byte
	if !row.Time.IsZero() {
		micros = binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(row.Time.UnixMicro()))
	}
	to.keys.add(key)
	to.labels.add([]byte(rec.Label))
	to.bodies.add(rec.Body)
	to.ownLinks.add(ownLinks)
	to.copies.add(row.JSON)
	to.times.add(micros)
}

func (e *encoder) linkKey(l store.Link) []byte {
	return append(e.appendList(make([]byte, 0, 96), l.Type, l.To), l.Order...)
}

// addOther lists a record's links in its own row too, each after its length in two bytes, so that a purge finds them.
func (e *encoder) addOther(rec store.Record) {
	key := e.fullKey(rec.Key)
	var ownLinks []byte
	for _, l := range rec.Links {
		link := e.linkKey(l)
		e.other.addLink(link, key, nil)
		ownLinks = append(binary.BigEndian.AppendUint16(ownLinks, uint16(len(link))), link...) // the index refuses a longer one
	}
	e.addRecord(e.other, key, rec, ownLinks)
}

func (e *encoder) addSerial(rec store.Record) error {
	key, number := e.fullKey(rec.Key), rec.Key[max(0, len(rec.Key)-store.SerialDigits):]
	for _, l := range rec.Links {
		at := len(l.Order) - store.SerialDigits
		if at < 0 || l.Order[at:] != number {
			return fmt.Errorf("the serial record %q and its order %q do not end in one number", rec.Key, l.Order)
		}
		list := store.Link{Type: l.Type, To: l.To, Order: l.Order[:at]}
		if i, found := e.open[list]; !found || !e.runs[i].extend(key, number) {
			e.open[list] = len(e.runs)
			e.runs = append(e.runs, run{key: e.linkKey(l), record: key, last: number})
		}
	}
	e.addRecord(e.serial, key, rec, nil)
	return nil
}

// extend reports whether the run has, or could take, the link of the record with a key and a number.
func (r *run) extend(key []byte, number string) bool {
	if number == r.last {
		return true
	}
	isSameKind := string(r.record[:len(r.record)-len(number)]) == string(key[:len(key)-len(number)])
	if !isSameKind || len(r.numbers) == (longestRun-1)*store.SerialDigits {
		return false
	}
	r.numbers, r.last = append(r.numbers, number...), number
	return true
}
