package source

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// Chunk is the text between two document separators. Splitting is cheap and parsing is not, so a caller with many
// chunks can parse them side by side.
type Chunk struct {
	Start Position
	text  []byte
}

// split yields the chunks of a stream, and reports whether the caller wants more.
func split(name string, r io.Reader, yield func(Chunk, error) bool) bool {
	lines := bufio.NewScanner(asUTF8(r))
	lines.Buffer(nil, math.MaxInt)
	lines.Split(scanLines)

	chunk := Chunk{Start: Position{File: name}}
	flush := func() bool {
		full := chunk
		chunk.text = nil
		return len(full.text) == 0 || yield(full, nil)
	}
	for number := 1; lines.Scan(); number++ {
		// Files joined with cat have a mark in front of each part.
		line := bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark))
		if rest, ok := cutSeparator(line); ok {
			if !flush() {
				return false
			}
			line = rest
		}
		if len(chunk.text) == 0 {
			if isPreamble(line) {
				continue
			}
			chunk.Start.Line = number
		}
		if !utf8.Valid(line) {
			if !isComment(line) {
				return yield(Chunk{}, Position{File: name, Line: number}.Errorf("not UTF-8 text; save the file as UTF-8"))
			}
			line = bytes.ToValidUTF8(line, nil)
		}
		chunk.text = append(append(chunk.text, line...), '\n')
	}
	if err := lines.Err(); err != nil {
		return yield(Chunk{}, pathError(name, err))
	}
	return flush()
}

// asUTF8 converts UTF-16, which Windows PowerShell writes. Without a mark it is known by the zero half of its first
// character.
func asUTF8(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(2)
	switch {
	case err != nil:
		return buffered
	case string(head) == "\xff\xfe" || head[1] == 0:
		return transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder())
	case string(head) == "\xfe\xff" || head[0] == 0:
		return transform.NewReader(buffered, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder())
	default:
		return buffered
	}
}

// scanLines ends a line at LF, CRLF or a lone CR, as YAML does.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 || data[end] == '\n' || end == len(data)-1:
		return bufio.ScanLines(data, atEOF)
	case data[end+1] == '\n':
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}

// cutSeparator recognises the markers that start and end a document, and returns what follows on their line.
// A Markdown fence, copied along with an example, is one too.
func cutSeparator(line []byte) (rest []byte, ok bool) {
	if bytes.HasPrefix(line, []byte("```")) {
		return nil, true
	}
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return nil, false
	}
	rest = line[3:]
	return bytes.TrimLeft(rest, " \t"), len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '#'
}

// isPreamble reports whether a line before a document's content can be dropped: blank, a comment or a directive.
func isPreamble(line []byte) bool {
	return len(bytes.TrimSpace(line)) == 0 || isComment(line) || bytes.HasPrefix(line, []byte("%YAML"))
}

func isComment(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(line), []byte("#"))
}
