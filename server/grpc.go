package server

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// A guarded server has each unary method behind the guard. An interceptor would
// come too late: gRPC has read and decoded the request by then, whoever sent it.
type guarded struct {
	*grpc.Server
	guard *guard
}

// RegisterService makes it a [grpc.ServiceRegistrar].
func (s guarded) RegisterService(desc *grpc.ServiceDesc, service any) {
	behind := *desc
	behind.Methods = slices.Clone(desc.Methods)
	for i, m := range desc.Methods {
		to := routeOf(desc, m, service)
		behind.Methods[i].Handler = func(_ any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			return s.guard.invoke(ctx, to, receive)
		}
	}
	s.Server.RegisterService(&behind, service)
}

// A framed stream gives a message's length before its bytes. gRPC's own is one, though no
// exported type says so; with a release in which it is not, every call and every test fails.
type framed interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

// receive reads a call's next message, if there is room for it.
func receive(ctx context.Context, c *call, req proto.Message) error {
	stream := grpc.ServerTransportStreamFromContext(ctx).(framed)
	var header [5]byte // whether it is compressed, and its length
	if err := stream.ReadMessageHeader(header[:]); err != nil {
		return unread(err)
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if header[0] != 0 {
		return status.Error(codes.Unimplemented, "the request is compressed; send it as it is")
	} else if size > int64(c.mostBytes()) {
		return c.tooLarge()
	} else if err := c.expect(int(size)); err != nil {
		return err
	}
	pieces, err := stream.Read(int(size))
	if err != nil {
		return unread(err)
	}
	defer pieces.Free()
	wire := pieces.MaterializeToBuffer(mem.DefaultBufferPool())
	defer wire.Free()
	return decodeWire(c, wire.ReadOnlyData(), req)
}

func decodeWire(c *call, wire []byte, req proto.Message) error {
	if len(wire) > smallRequest {
		if err := c.expectValues(wireValues(wire, req.ProtoReflect().Descriptor(), 0)); err != nil {
			return err
		}
	}
	if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(wire, req); err != nil {
		return status.Errorf(codes.InvalidArgument, "the request is not a %s with at most %d levels of messages: %v", proto.MessageName(req), maxNesting, err)
	}
	return nil
}

var errNoMessage = status.Error(codes.InvalidArgument, "the call ended before its request did")

func unread(err error) error {
	if _, has := status.FromError(err); has {
		return err
	} else if errors.Is(err, io.EOF) {
		return errNoMessage
	}
	return status.Errorf(codes.Canceled, "read the request: %v", err)
}

// stream lets only open methods stream, so that a new one cannot go unguarded.
func (g *guard) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if !isOpen(info.FullMethod) {
		return status.Error(codes.Unimplemented, "every method of the API is unary")
	}
	_, err := g.answer(stream.Context(), info.FullMethod, func(_ context.Context, c *call) (any, error) {
		return nil, handle(service, openStream{stream, c})
	})
	return err
}

// An openStream holds a stranger's messages to their limit.
type openStream struct {
	grpc.ServerStream
	call *call
}

func (s openStream) RecvMsg(req any) error {
	if err := receive(s.Context(), s.call, req.(proto.Message)); err != errNoMessage { //nolint:errorlint // errors.Is compares statuses by their text
		return err
	}
	return io.EOF
}
