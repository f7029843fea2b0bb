package postgres_test

import "testing"

func manualSQL(t *testing.T, s string) string { t.Skip(); return "" }
