package jmespath

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

const (
	// firstIndexMark stands for blank 0 where the grammar wants a number. No list is that long.
	firstIndexMark = 2_000_000_000
	noBlank        = -1
)

// delimited finds the raw strings, quoted keys and JSON literals of an expression, as the lexer would.
var delimited = regexp.MustCompile(`(?s)'(?:\\'|[^'])*'|"(?:\\.|[^"\\])*"|` + "`(?:\\\\.|[^`\\\\])*`")

// marks carries the blanks of a Form through the parser. It writes a mark for each that is valid where it stands, and
// then finds the marks in the syntax tree.
type marks struct {
	prefix   string
	count    int
	pattern  *regexp.Regexp
	literals map[string]string // the text of each JSON literal with blanks, by the raw string that stands for it
}

func newMarks(pieces []string) *marks {
	prefix := "_blank"
	for text := strings.Join(pieces, ""); strings.Contains(text, prefix); {
		prefix += "x"
	}
	return &marks{
		prefix:   prefix,
		count:    len(pieces) - 1,
		pattern:  regexp.MustCompile(prefix + `(\d+)_`),
		literals: map[string]string{},
	}
}

// fill joins the pieces into an expression that parses.
func (m *marks) fill(pieces []string) string {
	var marked strings.Builder
	for i, piece := range pieces {
		marked.WriteString(piece)
		if i < m.count {
			marked.WriteString(m.prefix + strconv.Itoa(i) + "_")
		}
	}
	var filled strings.Builder
	text, end := marked.String(), 0
	for _, span := range delimited.FindAllStringIndex(text, -1) {
		filled.WriteString(m.fillIndexes(text[end:span[0]]))
		filled.WriteString(m.fillLiteral(text[span[0]:span[1]]))
		end = span[1]
	}
	return filled.String() + m.fillIndexes(text[end:])
}

// fillIndexes turns the marks in a[_] and a[_:_] into numbers.
func (m *marks) fillIndexes(code string) string {
	index := regexp.MustCompile(`\[(?:[-\d\s:]|` + m.pattern.String() + `)+\]`)
	return index.ReplaceAllStringFunc(code, func(brackets string) string {
		return m.pattern.ReplaceAllStringFunc(brackets, func(mark string) string {
			return strconv.Itoa(firstIndexMark + m.blank(mark))
		})
	})
}

// fillLiteral sets a JSON literal with blanks aside: it is not JSON yet.
func (m *marks) fillLiteral(token string) string {
	if token[0] != '`' || !m.pattern.MatchString(token) {
		return token
	}
	name := m.prefix + "json" + strconv.Itoa(len(m.literals))
	m.literals[name] = strings.TrimSpace(strings.ReplaceAll(token[1:len(token)-1], "\\`", "`"))
	return "'" + name + "'"
}

// blank returns the position of the blank that a mark stands for.
func (m *marks) blank(mark string) int {
	blank, err := strconv.Atoi(mark[len(m.prefix) : len(mark)-1])
	if err != nil || blank >= m.count {
		return 0 // Escapes in the policy's own text spelt a mark.
	}
	return blank
}

// recover records on a node the blanks that it holds.
func (m *marks) recover(n *syntax) error {
	switch n.kind {
	case kindField, kindPair:
		n.paste = m.split(n.text)
	case kindLiteral:
		text, _ := n.literal.(string)
		if literal, isJSON := m.literals[text]; isJSON {
			n.paste = m.split(literal)
			n.paste.json = true
		} else {
			n.paste = m.split(text)
		}
	case kindIndex, kindSlice:
		m.recoverNumbers(n)
	case kindCall:
		if m.pattern.MatchString(n.text) {
			return errors.New("a function's name cannot come from a variable")
		}
	}
	return nil
}

func (m *marks) split(text string) *paste {
	found := m.pattern.FindAllString(text, -1)
	if found == nil {
		return nil
	}
	p := &paste{pieces: m.pattern.Split(text, -1)}
	for _, mark := range found {
		p.blanks = append(p.blanks, m.blank(mark))
	}
	return p
}

// recoverNumbers leaves the sign of each mark in its place.
func (m *marks) recoverNumbers(n *syntax) {
	p := &paste{}
	for i, written := range n.numbers {
		p.blanks = append(p.blanks, noBlank)
		if written == nil {
			continue
		}
		magnitude := max(*written, -*written)
		if blank := magnitude - firstIndexMark; 0 <= blank && blank < m.count {
			p.blanks[i], n.numbers[i], n.paste = blank, new(*written/magnitude), p
		}
	}
}
