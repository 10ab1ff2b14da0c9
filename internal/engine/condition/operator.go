package condition

import (
	"maps"
	"slices"
)

// operator tests a key, which is never null, against a value.
type operator struct {
	// prepare reads the value. It runs once if the value holds no tokens.
	prepare func(value any) *operand
	test    func(key any, value *operand) bool
}

var operators = map[string]operator{
	"Equals":    {newOperand, equals},
	"Equal":     {newOperand, equals},
	"NotEquals": {newOperand, notEquals},
	"NotEqual":  {newOperand, notEquals},

	"GreaterThan":         {newOperand, ordered(compare, 1)},
	"GreaterThanOrEquals": {newOperand, ordered(compare, 1, 0)},
	"LessThan":            {newOperand, ordered(compare, -1)},
	"LessThanOrEquals":    {newOperand, ordered(compare, -1, 0)},

	"DurationGreaterThan":         {newOperand, ordered(compareSeconds, 1)},
	"DurationGreaterThanOrEquals": {newOperand, ordered(compareSeconds, 1, 0)},
	"DurationLessThan":            {newOperand, ordered(compareSeconds, -1)},
	"DurationLessThanOrEquals":    {newOperand, ordered(compareSeconds, -1, 0)},

	"AnyIn":    {newSet, membership{inside: true}.test},
	"AllIn":    {newSet, membership{all: true, inside: true}.test},
	"AnyNotIn": {newSet, membership{}.test},
	"AllNotIn": {newSet, membership{all: true}.test},
	"In":       {newSet, legacyMembership(true)},
	"NotIn":    {newSet, legacyMembership(false)},
}

// Operators lists the names of the operators.
func Operators() []string { return slices.Sorted(maps.Keys(operators)) }
