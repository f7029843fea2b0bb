package postgres

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"
)

// A column is the values of an array parameter, in PostgreSQL's binary format.
// Building that directly takes no allocation for each value, which counts under the lock.
type column struct{ data []byte }

func newColumn(elementType uint32, capacity int) *column {
	c := &column{make([]byte, 0, 20+capacity)}
	for _, n := range []uint32{1, 1, elementType, 0, 1} { // dimensions, may have nulls, type, length, first index
		c.data = binary.BigEndian.AppendUint32(c.data, n)
	}
	return c
}

func (c *column) length() uint32 { return binary.BigEndian.Uint32(c.data[12:]) }

// add adds a value. An empty one is null.
func (c *column) add(value []byte) {
	binary.BigEndian.PutUint32(c.data[12:], c.length()+1)
	size := int32(len(value))
	if size == 0 {
		size = -1
	}
	c.data = append(binary.BigEndian.AppendUint32(c.data, uint32(size)), value...)
}

// columnCodec sends a [column] as it is.
type columnCodec struct{ pgtype.Codec }

// PlanEncode returns its own plan for a column, and the array's for any other value.
func (c columnCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.(*column); ok && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.Codec.PlanEncode(m, oid, format, value)
}

// Encode appends a column.
func (columnCodec) Encode(value any, buf []byte) ([]byte, error) {
	return append(buf, value.(*column).data...), nil
}

func registerColumns(types *pgtype.Map) {
	for _, oid := range []uint32{pgtype.ByteaArrayOID, pgtype.TextArrayOID, pgtype.Int8ArrayOID} {
		array, _ := types.TypeForOID(oid)
		types.RegisterType(&pgtype.Type{Name: array.Name, OID: oid, Codec: columnCodec{array.Codec}})
	}
}
