// Package term prints for people: colours, tables and a progress bar. Colour and progress appear only on a terminal.
package term

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Printer writes text, and keeps the first error so that callers can check once, at the end.
type Printer struct {
	out    io.Writer
	colour bool
	err    error
}

// NewPrinter returns a Printer for out. It uses colour on a terminal, unless plain or NO_COLOR is set.
func NewPrinter(out io.Writer, plain bool) *Printer {
	return &Printer{out: out, colour: !plain && os.Getenv("NO_COLOR") == "" && IsTerminal(out)}
}

// Redirected returns a Printer with the same use of colour, for text that will reach this one later.
func (p *Printer) Redirected(out io.Writer) *Printer { return &Printer{out: out, colour: p.colour} }

// JSON prints a value as indented JSON.
func (p *Printer) JSON(value any) error {
	encoder := json.NewEncoder(p)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Write implements io.Writer.
func (p *Printer) Write(text []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.out.Write(text)
	}
	return n, p.err
}

// Printf prints like fmt.Printf.
func (p *Printer) Printf(format string, args ...any) { _, _ = fmt.Fprintf(p, format, args...) }

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

// Style is a way to show text.
type Style string

// The styles are ANSI codes.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Paint returns text in a style, if the printer uses colour.
func (p *Printer) Paint(style Style, text string) string {
	if !p.colour || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Verdict returns a word such as pass, Fail or warning in its colour.
func (p *Printer) Verdict(word string) string {
	switch strings.ToLower(word) {
	case "pass":
		return p.Paint(Green, word)
	case "fail", "error":
		return p.Paint(Red, word)
	case "warn", "warning":
		return p.Paint(Yellow, word)
	default:
		return p.Paint(Faint, word)
	}
}

// Count returns a number with its noun: "1 rule", "2 rules", "3 policies".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		noun = stem + "ie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
