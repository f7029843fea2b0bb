package server

import (
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// unaryAsStream returns a unary method in the form of a stream, which is the same on the wire. A stream's handler runs
// before its request is read, so the guard can refuse a call without buffering it. An interceptor would come too late.
func (g *guard) unaryAsStream(to *route) grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: to.method.Name, ClientStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
		res, err := g.invoke(stream.Context(), to, func(c *call, req proto.Message) error {
			err := receive(stream, c, req)
			if errors.Is(err, io.EOF) {
				return status.Error(codes.InvalidArgument, "the call ended before its request did")
			}
			return err
		})
		if err != nil {
			return err
		}
		return stream.SendMsg(res)
	}}
}

// guardStream puts the handler of a streaming method behind the guard.
func (g *guard) guardStream(to *route, handle grpc.StreamHandler) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) error {
		_, err := g.run(stream.Context(), to, func(c *call) (any, error) { return nil, handle(service, limitedStream{stream, c}) })
		return err
	}
}

// A limitedStream holds each message to the limits of its call.
type limitedStream struct {
	grpc.ServerStream
	call *call
}

func (s limitedStream) RecvMsg(req any) error {
	return receive(s.ServerStream, s.call, req.(proto.Message))
}

// decodeWire decodes a request in protobuf's binary form, within the limits on its values and its nesting.
func decodeWire(c *call, wire []byte, req proto.Message) error {
	if len(wire) > smallRequest {
		if err := c.reserveValues(countWireValues(wire, req.ProtoReflect().Descriptor(), 0)); err != nil {
			return err
		}
	}
	if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(wire, req); err != nil {
		const format = "the request is not a %s with at most %d levels of messages: %v"
		return status.Errorf(codes.InvalidArgument, format, proto.MessageName(req), maxNesting, err)
	}
	return nil
}
