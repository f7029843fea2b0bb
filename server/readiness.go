package server

import (
	"context"
	"log/slog"
	"time"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

const (
	probeEvery   = time.Second
	probeTimeout = 5 * time.Second
)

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
