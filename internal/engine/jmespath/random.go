package jmespath

import (
	cryptorand "crypto/rand"
	"errors"
	"math/rand/v2"
	resyntax "regexp/syntax"
	"strings"
	"unicode"
)

// maxRepeat is the most that *, + and {n,} repeat.
const maxRepeat = 4096

// printable is the range of characters that . yields, and that a negated class prefers.
var printable = []rune{' ', '~'}

func randomText(pattern string) (body, error) {
	if pattern == "" {
		return nil, errors.New("no pattern provided")
	}
	re, err := parseRegexp(pattern)
	return func(_ arguments, e *evaluation) (any, error) {
		// Policies make passwords this way, so the source must be cryptographic.
		var seed [32]byte
		_, _ = cryptorand.Read(seed[:])                                        // It never fails.
		g := generator{chance: rand.New(rand.NewChaCha8(seed)), evaluation: e} //nolint:gosec // ChaCha8 is.
		err := g.write(re)
		return g.text.String(), err
	}, err
}

type generator struct {
	chance     *rand.Rand
	evaluation *evaluation
	text       strings.Builder
}

func (g *generator) write(re *resyntax.Regexp) error {
	// Nested repeats multiply, even when they yield nothing.
	if err := g.evaluation.reserve(itemSize + len(re.Rune)); err != nil {
		return err
	}
	switch re.Op {
	case resyntax.OpLiteral:
		g.text.WriteString(string(re.Rune))
	case resyntax.OpCharClass:
		return g.pick(re.Rune)
	case resyntax.OpAnyChar, resyntax.OpAnyCharNotNL:
		return g.pick(printable)
	case resyntax.OpAlternate:
		return g.write(re.Sub[g.chance.IntN(len(re.Sub))])
	case resyntax.OpStar:
		return g.repeat(re.Sub, 0, -1)
	case resyntax.OpPlus:
		return g.repeat(re.Sub, 1, -1)
	case resyntax.OpQuest:
		return g.repeat(re.Sub, 0, 1)
	case resyntax.OpRepeat:
		return g.repeat(re.Sub, re.Min, re.Max)
	case resyntax.OpConcat, resyntax.OpCapture:
		return g.repeat(re.Sub, 1, 1)
	default: // Anchors and boundaries take no room.
	}
	return nil
}

func (g *generator) repeat(sequence []*resyntax.Regexp, least, most int) error {
	if most < 0 {
		most = maxRepeat
	}
	for range least + g.chance.IntN(most-least+1) {
		for _, re := range sequence {
			if err := g.write(re); err != nil {
				return err
			}
		}
	}
	return nil
}

// pick writes one character of a class, given as pairs of bounds.
func (g *generator) pick(ranges []rune) error {
	if len(ranges) > 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		if narrowed := onlyPrintable(ranges); len(narrowed) > 0 {
			ranges = narrowed
		}
	}
	var size rune
	for i := 0; i < len(ranges); i += 2 {
		size += ranges[i+1] - ranges[i] + 1
	}
	if size == 0 {
		return refusal("the pattern matches nothing")
	}
	offset := g.chance.Int32N(size)
	for offset > ranges[1]-ranges[0] {
		offset, ranges = offset-(ranges[1]-ranges[0]+1), ranges[2:]
	}
	g.text.WriteRune(ranges[0] + offset)
	return nil
}

func onlyPrintable(ranges []rune) []rune {
	var narrowed []rune
	for i := 0; i < len(ranges); i += 2 {
		if low, high := max(ranges[i], printable[0]), min(ranges[i+1], printable[1]); low <= high {
			narrowed = append(narrowed, low, high)
		}
	}
	return narrowed
}
