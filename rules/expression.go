package rules

import (
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/rules/internal/expr"
)

type (
	// A Program is a compiled expression.
	Program = expr.Program
	// A Run evaluates programs for one decision.
	Run = expr.Run
	// Inputs are what a request gives its expressions.
	Inputs = expr.Inputs

	// Formulas compiles the expressions of a map, which see one row of a file.
	Formulas = expr.Formulas
	// A Formula is a compiled expression of a map.
	Formula = expr.Formula
	// A RowRun evaluates formulas on one row after another.
	RowRun = expr.RowRun
)

// NewRun returns an interpreter that reads the graph through reader.
func NewRun(reader *graph.Reader, inputs Inputs) *Run { return expr.NewRun(reader, inputs) }

// ErrUnsaid is the value of a column that a file lacks, and the error of whatever is computed from it.
var ErrUnsaid = expr.ErrUnsaid

// NewFormulas returns a compiler for rows of a record type. Dates are those of zone.
func NewFormulas(row *schema.Type, zone *time.Location) *Formulas { return expr.NewFormulas(row, zone) }

// NewRowRun returns an interpreter whose hash() calls hash.
func NewRowRun(hash func(string) (string, error)) *RowRun { return expr.NewRowRun(hash) }
