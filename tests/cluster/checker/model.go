package main

import (
	"strconv"

	"github.com/anishathalye/porcupine"
)

// What a map with no replicas would answer, and then hold, if the request's key held `value`.
func (r request) runOn(value string) (result, next string) {
	switch r.verb {
	case "put":
		return strconv.FormatBool(value == absent), r.arguments[0]
	case "erase":
		return strconv.FormatBool(value != absent), absent
	case "cas":
		if value == r.arguments[0] {
			return "true", r.arguments[1]
		}
		return "false", value
	default:
		return value, value
	}
}

// The values that the key can hold after a request that gave this result. None if it cannot have given it.
func successors(state, input, output any) []any {
	result, next := input.(request).runOn(state.(string))
	switch output {
	case unanswered:
		return []any{state, next}
	case result:
		return []any{next}
	default:
		return nil
	}
}

var keyModel = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{absent} },
	Step: successors,
}).ToModel()
