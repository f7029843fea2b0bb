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

// probePaths tell how the server is. All but [livePath] tell whether it is ready.
var probePaths = []string{livePath, "/readyz", "/healthz"}

func (s *server) serveProbe(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == livePath {
		writeJSON(w, http.StatusOK, []byte(`{"status":"ALIVE"}`))
		return
	}
	res, err := s.health.Check(r.Context(), &healthv1.HealthCheckRequest{})
	code := http.StatusOK
	if err != nil || res.GetStatus() != healthv1.HealthCheckResponse_SERVING {
		code = http.StatusServiceUnavailable
	}
	writeJSON(w, code, []byte(`{"status":"`+res.GetStatus().String()+`"}`))
}

func (s *server) setHealth(status healthv1.HealthCheckResponse_ServingStatus) {
	s.health.SetServingStatus("", status)
	for service := range s.grpc.GetServiceInfo() {
		s.health.SetServingStatus(service, status)
	}
}

// watchStores keeps the health at SERVING for as long as every tenant's store answers.
func (s *server) watchStores(ctx context.Context) {
	wasReady := true
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
		}
		err := s.probeStores(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case wasReady && err != nil:
			slog.Warn("not ready", "error", err)
			s.setHealth(healthv1.HealthCheckResponse_NOT_SERVING)
		case !wasReady && err == nil:
			slog.Info("ready again")
			s.setHealth(healthv1.HealthCheckResponse_SERVING)
		}
		wasReady = err == nil
	}
}

func (s *server) probeStores(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, t := range s.tenants {
		if err := t.Ready(ctx); err != nil {
			return err
		}
	}
	return nil
}
