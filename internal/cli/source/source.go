// Package source reads YAML and JSON files as people save them, and remembers where each value stood.
//
// It accepts UTF-8 and UTF-16 with or without a byte order mark, any line ending, several documents in a file, and
// JSON values one after another. YAML is read as kubectl reads it (version 1.1, so a bare yes is a boolean).
// Every error names its file and line.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Position is a place in a file. Lines and columns count from 1; zero means unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String returns file:line:column, as editors and terminals link it.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// Errorf returns an *Error at this position.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{Position: p, Cause: fmt.Errorf(format, args...)}
}

// Error is a fault in a file.
type Error struct {
	Position Position
	Cause    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Position, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// Reader opens the paths that a user names. The zero value reads files and folders.
type Reader struct {
	// Stdin serves the path "-".
	Stdin io.Reader
}

// Chunks yields the unparsed documents of files and folders in order, holding one in memory at a time.
// A file that cannot be read yields an error, and the next file follows.
func (r Reader) Chunks(paths ...string) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		for _, path := range paths {
			files, err := Files(path)
			if err != nil && !yield(Chunk{}, err) {
				return
			}
			for _, file := range files {
				if !r.split(file, yield) {
					return
				}
			}
		}
	}
}

func (r Reader) split(file string, yield func(Chunk, error) bool) bool {
	if file == Stdin && r.Stdin != nil {
		return split("stdin", r.Stdin, yield)
	}
	f, err := os.Open(file)
	if err != nil {
		return yield(Chunk{}, pathError(file, err))
	}
	defer func() { _ = f.Close() }()
	return split(file, f, yield)
}

// CountChunks returns how many chunks the paths hold, or zero if one of them is a pipe, which can be read only once.
func CountChunks(paths ...string) int {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return 0
		}
	}
	count := 0
	for range (Reader{}).Chunks(paths...) {
		count++
	}
	return count
}

// Documents parses files and folders. Empty documents are dropped.
func (r Reader) Documents(paths ...string) ([]*Document, error) {
	return r.collect(paths, Chunk.Documents)
}

// Objects is like Documents, but requires Kubernetes objects and unpacks lists of them.
func (r Reader) Objects(paths ...string) ([]*Document, error) {
	return r.collect(paths, Chunk.Objects)
}

func (r Reader) collect(paths []string, parse func(Chunk) ([]*Document, error)) ([]*Document, error) {
	var all []*Document
	for chunk, err := range r.Chunks(paths...) {
		if err != nil {
			return nil, err
		}
		documents, err := parse(chunk)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

// Files returns path itself or, for a folder, the YAML and JSON files below it in name order.
// Names that start with a dot are left out.
func Files(path string) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	var files []string
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return pathError(filepath.Join(path, name), err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && hasDataExtension(name):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

func hasDataExtension(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

// pathError names the file once, without the system call.
func pathError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &Error{Position: Position{File: path}, Cause: err}
}
