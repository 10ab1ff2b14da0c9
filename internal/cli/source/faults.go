package source

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const (
	noBreakSpace = "\u00a0"
	quoteTokens  = "a value that starts with {{ must be quoted, and a Helm template rendered first"
)

var (
	yamlFault     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unquotedToken = regexp.MustCompile(`[:-] +\{\{`)
	unclosedQuote = regexp.MustCompile(`(?m)^[^"#\n]*[:-] +"[^"\n]*$`)
	innerQuote    = regexp.MustCompile(`^[^"{\[]*[:-] +"[^"\\]*".*"`)
	pastedSpace   = regexp.MustCompile(`(?m)^[ -]*(?:[\w./-]+:)?` + noBreakSpace)
)

// syntaxError turns the parser's line within the chunk into a line of the file.
func (c Chunk) syntaxError(err error) error {
	parts := yamlFault.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	// The library counts from 1 for a bad character, but from 0 for a token out of place.
	if line > 0 && !isMisplacedToken(cause) {
		line--
	}
	at := c.Start
	at.Line += min(line, bytes.Count(c.text, []byte("\n"))-1)
	switch {
	case pastedSpace.Match(c.text):
		at.Line, cause = c.lineOf(pastedSpace), "a no-break space, as copied from a web page; type a plain space"
	case strings.HasPrefix(cause, "invalid map key") && unquotedToken.Match(c.text):
		at.Line, cause = c.lineOf(unquotedToken), quoteTokens
	case unquotedToken.MatchString(c.line(at.Line)):
		cause = quoteTokens
	case strings.HasPrefix(strings.TrimLeft(c.line(at.Line), " "), "\t"):
		cause += "; indent with spaces, not tabs"
	case unclosedQuote.Match(c.text) && c.lineOf(unclosedQuote) <= at.Line:
		at.Line, cause = c.lineOf(unclosedQuote), cause+"; is the quote on this line closed?"
	case innerQuote.MatchString(c.line(at.Line)):
		cause += `; within double quotes, write \" for one`
	case strings.HasPrefix(cause, "mapping values are not allowed"):
		cause += `; check the indentation, and quote a value that holds ": "`
	case strings.HasPrefix(cause, "did not find expected key"), strings.HasPrefix(cause, "did not find expected '-'"):
		cause += "; check this line's indentation against the lines above"
	}
	return at.Errorf("invalid YAML: %s", cause)
}

func isMisplacedToken(cause string) bool {
	for _, expected := range []string{"key", "node content", "'-' indicator", "',' or", "<document start>"} {
		if strings.HasPrefix(cause, "did not find expected "+expected) {
			return true
		}
	}
	return false
}

// lineOf returns the line of the file at which a pattern first occurs in the chunk. It must occur.
func (c Chunk) lineOf(pattern *regexp.Regexp) int {
	return c.Start.Line + bytes.Count(c.text[:pattern.FindIndex(c.text)[0]], []byte("\n"))
}

// line returns the text of a line of the file, or "" if the chunk does not hold it.
func (c Chunk) line(number int) string {
	current := c.Start.Line
	for line := range bytes.Lines(c.text) {
		if current == number {
			return strings.TrimRight(string(line), "\n")
		}
		current++
	}
	return ""
}
