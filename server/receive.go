package server

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// maxMessage is the largest message that gRPC itself lets in. It is above [maxRequest] because
// gRPC's own refusal cannot be reworded, and so a request that is just too large still gets our advice.
const maxMessage = maxRequest + 1<<20

// receive reads a call's next gRPC message within the memory budget, and decodes it.
func receive(stream grpc.ServerStream, c *call, req proto.Message) error {
	r := &receiver{call: c, stream: grpc.ServerTransportStreamFromContext(stream.Context()).(endableStream)}
	c.conn.meter.add(r)
	err := stream.RecvMsg(&r.message)
	c.conn.meter.remove(r)
	defer r.message.Free()
	if err = cmp.Or(r.shed, err); err != nil {
		return err
	}
	if r.message.Len() > c.maxBytes() {
		return c.tooLarge()
	}
	if err := c.reserve(r.message.Len() - r.reserved); err != nil {
		return err
	}
	wire := r.message.MaterializeToBuffer(mem.DefaultBufferPool())
	defer wire.Free()
	if string(wire.ReadOnlyData()) == wasCompressed {
		return status.Error(codes.Unimplemented, "the request is compressed; send it as it is")
	}
	return decodeWire(c, wire.ReadOnlyData(), req)
}

// An endableStream is gRPC's own stream under a call. Ending it is the only way to interrupt RecvMsg, short of a goroutine for each call.
type endableStream interface{ WriteStatus(*status.Status) error }

// A receiver is a call that is waiting for a message.
type receiver struct {
	call    *call
	message mem.BufferSlice
	stream  endableStream

	// These are guarded by the meter's lock.
	startedAt int64 // the meter's total when it began
	reserved  int
	shed      error
}

// A meter charges the bytes that arrive on one connection to the calls that are receiving on it. gRPC tells a message's
// size only once it has buffered all of it, and never tells which call some bytes are for. So the meter charges the oldest
// calls first, each for as much as could be its own. The sum is never less than what gRPC holds, beside its windows.
type meter struct {
	mu        sync.Mutex
	total     int64       // bytes read
	receivers []*receiver // oldest first
}

func (m *meter) add(r *receiver) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.startedAt = m.total
	m.receivers = append(m.receivers, r)
}

func (m *meter) remove(r *receiver) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.receivers = slices.DeleteFunc(m.receivers, func(other *receiver) bool { return other == r })
	m.charge() // the bytes that r was charged for may be another call's, and no more need ever arrive
}

// count charges for bytes that have just been read.
func (m *meter) count(bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total += int64(bytes)
	m.charge()
}

// charge reserves each call's share of the bytes, and sheds a call whose caller has no room for it. The lock is held.
func (m *meter) charge() {
	var charged int64
	for _, r := range m.receivers {
		uncharged := m.total - m.receivers[0].startedAt - charged
		share := int(min(uncharged, m.total-r.startedAt, maxMessage))
		if share <= streamWindow { // the usual case: a small request is charged only once its size is known
			return
		}
		charged += int64(share)
		if r.shed != nil || share <= r.reserved {
			continue
		}
		r.shed = r.call.shed(r.call.ticket.Reserve(share - r.reserved))
		r.reserved = share
		if r.shed != nil {
			go func() { _ = r.stream.WriteStatus(status.Convert(r.shed)) }() // it fails only when the client has gone
		}
	}
}

// rawCodec hands a request over undecoded, so that its values can be counted first. It encodes responses as usual.
type rawCodec struct{ encoding.CodecV2 }

func (rawCodec) Unmarshal(message mem.BufferSlice, into any) error {
	message.Ref()
	*into.(*mem.BufferSlice) = message
	return nil
}

// wasCompressed stands in for a compressed request. No protobuf message starts with a zero.
const wasCompressed = "\x00compressed"

// noGzip keeps gRPC from expanding a request, which would take memory that no meter has seen.
// The trace exporter registers gzip for the whole process, and no other compressor is linked in.
type noGzip struct{}

func (noGzip) Type() string { return "gzip" }

func (noGzip) Do(io.Reader) ([]byte, error) { return []byte(wasCompressed), nil }
