package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

const (
	probeEvery   = time.Second
	probeTimeout = 5 * time.Second
)

// livePath answers for as long as the process does: a restart would not bring a store back.
const livePath = "/livez"

// probes returns the paths that tell how the server is. All but [livePath] tell whether it is ready.
func probes() []string { return []string{livePath, "/readyz", "/healthz"} }

func (rt *router) probe(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == livePath {
		reply(w, http.StatusOK, []byte(`{"status":"ALIVE"}`))
		return
	}
	res, err := rt.health.Check(r.Context(), &healthv1.HealthCheckRequest{})
	code := http.StatusOK
	if err != nil || res.GetStatus() != healthv1.HealthCheckResponse_SERVING {
		code = http.StatusServiceUnavailable
	}
	reply(w, code, []byte(`{"status":"`+res.GetStatus().String()+`"}`))
}

func (s *server) setHealth(status healthv1.HealthCheckResponse_ServingStatus) {
	s.health.SetServingStatus("", status)
	for service := range s.grpc.GetServiceInfo() {
		s.health.SetServingStatus(service, status)
	}
}

// watch keeps the health at SERVING for as long as every tenant's store answers.
func (s *server) watch(ctx context.Context) {
	for ready := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
		}
		switch err := s.probe(ctx); {
		case ctx.Err() != nil || ready == (err == nil):
		case ready:
			slog.Warn("not ready", "error", err)
			ready = false
			s.setHealth(healthv1.HealthCheckResponse_NOT_SERVING)
		default:
			slog.Info("ready again")
			ready = true
			s.setHealth(healthv1.HealthCheckResponse_SERVING)
		}
	}
}

func (s *server) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, t := range s.guard.tenants {
		if err := t.Ready(ctx); err != nil {
			return err
		}
	}
	return nil
}
