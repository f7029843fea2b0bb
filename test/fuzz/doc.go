// Package fuzz holds the fuzz targets of the parsers that can be reached from outside their packages.
// They share one package because building for fuzzing is slow. test/fuzz.sh runs them, and the others.
package fuzz
