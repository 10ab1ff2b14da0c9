package apply

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/pedalion/pedalion/internal/cli/term"
)

// objectFiles writes objects to one file, or to a file for each name in a folder.
type objectFiles struct {
	folder, single string
	// started holds the files of this run. What an earlier run left in them is replaced.
	started map[string]bool
}

// newObjectFiles returns nil for an empty path.
func newObjectFiles(path string) (*objectFiles, error) {
	if path == "" {
		return nil, nil
	}
	f := &objectFiles{folder: path, started: map[string]bool{}}
	if extension := filepath.Ext(path); extension == ".yaml" || extension == ".yml" {
		f.folder, f.single = filepath.Dir(path), path
	}
	return f, os.MkdirAll(f.folder, 0o750)
}

// finish empties the single file if this run wrote nothing to it.
func (f *objectFiles) finish() error {
	if f == nil || f.single == "" {
		return nil
	}
	return f.write("", nil)
}

// unsafeInName keeps a resource's name from leading out of the folder.
var unsafeInName = strings.NewReplacer("/", "_", `\`, "_", ":", "_")

func (f *objectFiles) write(name string, objects []map[string]any) error {
	path, mode := f.single, os.O_APPEND
	if path == "" {
		path = filepath.Join(f.folder, unsafeInName.Replace(name)+".yaml")
	}
	if !f.started[path] {
		f.started[path], mode = true, os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	out := term.NewPrinter(file, true)
	for _, object := range objects {
		out.Printf("%s---\n", term.YAML(object))
	}
	return errors.Join(out.Err(), file.Close())
}

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 1 << 20

// spool holds text for later.
type spool struct {
	recent bytes.Buffer
	older  *os.File
}

func (s *spool) Write(text []byte) (n int, err error) {
	if n, _ = s.recent.Write(text); s.recent.Len() < spoolMemory {
		return n, nil
	}
	if s.older == nil {
		if s.older, err = os.CreateTemp("", "pedalion-"); err != nil {
			return 0, err
		}
	}
	_, err = s.recent.WriteTo(s.older)
	return n, err
}

func (s *spool) copyTo(out io.Writer) error {
	if s.older != nil {
		if _, err := io.Copy(out, io.NewSectionReader(s.older, 0, math.MaxInt64)); err != nil {
			return err
		}
	}
	_, err := s.recent.WriteTo(out)
	return err
}

func (s *spool) close() {
	if s.older != nil {
		_ = s.older.Close()
		_ = os.Remove(s.older.Name())
	}
}
