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
	// An Interpreter evaluates programs for one decision.
	Interpreter = expr.Interpreter
	// Inputs are what a request gives its expressions.
	Inputs = expr.Inputs

	// Formulas compiles the expressions of a map, which see one row of a file.
	Formulas = expr.Formulas
	// A Formula is a compiled expression of a map.
	Formula = expr.Formula
	// A RowInterpreter evaluates formulas on one row after another.
	RowInterpreter = expr.RowInterpreter
)

// NewInterpreter returns an interpreter that reads the graph through reader.
func NewInterpreter(reader *graph.Reader, inputs Inputs) *Interpreter {
	return expr.NewInterpreter(reader, inputs)
}

// ErrUnsaid is the value of a column that a file lacks, and the error of whatever is computed from it.
var ErrUnsaid = expr.ErrUnsaid

// NewFormulas returns a compiler for rows of a record type. Dates are those of zone.
func NewFormulas(row *schema.Type, zone *time.Location) *Formulas { return expr.NewFormulas(row, zone) }

// NewRowInterpreter returns an interpreter whose hash() calls hash.
func NewRowInterpreter(hash func(string) (string, error)) *RowInterpreter {
	return expr.NewRowInterpreter(hash)
}
