package value

import (
	"encoding/binary"
	"math"
	"time"
)

// A Packer writes numbers, texts and plain values as bytes that hold no pointer, for an [Unpacker] of the same process to read.
type Packer struct {
	Bytes []byte
	// Failed says that something had no packed form: a list, a map, a large number or a long text.
	Failed bool
}

type packedKind uint8

const (
	packedNil packedKind = iota
	packedNull
	packedErased
	packedFalse
	packedTrue
	packedInt
	packedTime
	packedDate
	packedDuration
	packedString
	packedRef
	packedDecimal
	packedMoney
)

// Small writes a number from 0 to 65,535.
func (p *Packer) Small(n int) {
	p.Failed = p.Failed || n < 0 || n > math.MaxUint16
	p.Bytes = binary.LittleEndian.AppendUint16(p.Bytes, uint16(n))
}

// Flags writes up to 16 of them as a [Packer.Small], the first as its lowest bit.
func (p *Packer) Flags(flags ...bool) {
	n := 0
	for bit, isSet := range flags {
		if isSet {
			n |= 1 << bit
		}
	}
	p.Small(n)
}

// Int writes any number.
func (p *Packer) Int(n int64) { p.Bytes = binary.LittleEndian.AppendUint64(p.Bytes, uint64(n)) }

// Text writes a text.
func (p *Packer) Text(s string) {
	p.Small(len(s))
	p.Bytes = append(p.Bytes, s...)
}

// LongText writes a text of any length.
func (p *Packer) LongText(s string) {
	p.Int(int64(len(s)))
	p.Bytes = append(p.Bytes, s...)
}

func (p *Packer) kind(k packedKind) *Packer {
	p.Bytes = append(p.Bytes, byte(k))
	return p
}

func (p *Packer) decimal(x *Decimal) {
	digits, isSmall := x.smallDigits()
	p.Failed = p.Failed || !isSmall
	p.Int(digits)
	p.Small(-int(x.d.Exponent))
}

// Value writes a value, which may be nil.
func (p *Packer) Value(v any) {
	switch v := v.(type) {
	case nil:
		p.kind(packedNil)
	case Null:
		p.kind(packedNull)
	case Erased:
		p.kind(packedErased)
	case bool:
		if v {
			p.kind(packedTrue)
		} else {
			p.kind(packedFalse)
		}
	case int64:
		p.kind(packedInt).Int(v)
	case time.Time:
		p.kind(packedTime).Int(v.Unix())
		p.Int(int64(v.Nanosecond()))
	case Date:
		p.kind(packedDate).Int(int64(v))
	case time.Duration:
		p.kind(packedDuration).Int(int64(v))
	case string:
		p.kind(packedString).Text(v)
	case Ref:
		p.kind(packedRef).Text(string(v))
	case *Decimal:
		p.kind(packedDecimal).decimal(v)
	case Money:
		p.kind(packedMoney).decimal(v.Amount)
		p.Text(v.Currency)
	default:
		p.Failed = true
	}
}

// An Unpacker reads what a [Packer] wrote, in the same order. The texts that it returns share its memory.
type Unpacker string

func (u *Unpacker) take(n int) string {
	taken := (*u)[:n]
	*u = (*u)[n:]
	return string(taken)
}

// Small reads what [Packer.Small] wrote.
func (u *Unpacker) Small() int { return int(binary.LittleEndian.Uint16([]byte(u.take(2)))) }

// Int reads what [Packer.Int] wrote.
func (u *Unpacker) Int() int64 { return int64(binary.LittleEndian.Uint64([]byte(u.take(8)))) }

// Text reads what [Packer.Text] wrote.
func (u *Unpacker) Text() string { return u.take(u.Small()) }

// LongText reads what [Packer.LongText] wrote.
func (u *Unpacker) LongText() string { return u.take(int(u.Int())) }

func (u *Unpacker) decimal() *Decimal { return newScaled(u.Int(), -int32(u.Small())) }

// Value reads what [Packer.Value] wrote.
func (u *Unpacker) Value() any {
	switch kind := packedKind(u.take(1)[0]); kind {
	case packedNull:
		return Null{}
	case packedErased:
		return Erased{}
	case packedFalse, packedTrue:
		return kind == packedTrue
	case packedInt:
		return u.Int()
	case packedTime:
		return time.Unix(u.Int(), u.Int()).UTC()
	case packedDate:
		return Date(u.Int())
	case packedDuration:
		return time.Duration(u.Int())
	case packedString:
		return u.Text()
	case packedRef:
		return Ref(u.Text())
	case packedDecimal:
		return u.decimal()
	case packedMoney:
		return Money{u.decimal(), u.Text()}
	default:
		return nil
	}
}
