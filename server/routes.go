package server

import (
	"context"
	"path"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/precept-graph/precept/internal/engine/tenant"
)

// A route is one method, as every transport serves it.
type route struct {
	path   string // "/service/method", as gRPC has it
	method tenant.Method
	isOpen bool // it needs no token, and reaches no tenant
	handle func(context.Context, *call, requestReader) (any, error)
}

// A requestReader fills in a call's request from its transport.
type requestReader func(*call, proto.Message) error

// registerAPI serves each RPC of the proto files that the tenant has a method for. Any other is refused as unknown.
func (s *server) registerAPI() {
	protoregistry.GlobalFiles.RangeFilesByPackage("precept.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			desc := &grpc.ServiceDesc{ServiceName: string(service.FullName()), Metadata: file.Path()}
			for j := range service.Methods().Len() {
				if m, found := tenant.FindMethod(string(service.Methods().Get(j).Name())); found {
					s.addRoute(desc, &route{method: m, handle: callTenant})
				}
			}
			s.grpc.RegisterService(desc, nil)
		}
		return true
	})
}

// callTenant checks the caller's rights after it has read the request, since a token may end while a request arrives.
func callTenant(ctx context.Context, c *call, read requestReader) (any, error) {
	req := c.method.NewRequest()
	if err := read(c, req); err != nil {
		return nil, err
	}
	if err := c.accept(ctx, req); err != nil {
		return nil, err
	}
	return c.tenant.Call(ctx, c.caller, c.method, req)
}

// addRoute serves a unary method of a service over gRPC, over HTTP and to the console.
func (s *server) addRoute(service *grpc.ServiceDesc, to *route) {
	to.path = path.Join("/", service.ServiceName, to.method.Name)
	s.routes[to.path] = to
	service.Streams = append(service.Streams, s.unaryAsStream(to))
}

// openServices registers the services that need no token: health and reflection.
type openServices struct{ *server }

// GetServiceInfo lists the services, for reflection.
func (s openServices) GetServiceInfo() map[string]grpc.ServiceInfo { return s.grpc.GetServiceInfo() }

// RegisterService puts a service's generated handlers behind the guard.
func (s openServices) RegisterService(generated *grpc.ServiceDesc, service any) {
	desc := &grpc.ServiceDesc{ServiceName: generated.ServiceName, HandlerType: generated.HandlerType, Metadata: generated.Metadata}
	for _, m := range generated.Methods {
		handle := func(ctx context.Context, c *call, read requestReader) (any, error) {
			return m.Handler(service, ctx, func(req any) error { return read(c, req.(proto.Message)) }, nil)
		}
		s.addRoute(desc, &route{method: tenant.Method{Name: m.MethodName}, isOpen: true, handle: handle})
	}
	for _, stream := range generated.Streams {
		to := &route{path: path.Join("/", desc.ServiceName, stream.StreamName), isOpen: true}
		stream.Handler = s.guardStream(to, stream.Handler)
		desc.Streams = append(desc.Streams, stream)
	}
	s.grpc.RegisterService(desc, service)
}
