package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// attempt is one run of a case.
type attempt struct {
	err      error
	duration time.Duration
	logs     map[string]string // by file name
}

type tally struct{ total, passed, flaky, failed, known int }

// scoreboard prints each case as it ends and keeps the count. It is safe for concurrent use.
type scoreboard struct {
	out      string
	known    map[string]string
	runKnown bool

	mu      sync.Mutex
	areas   map[string]*tally
	failed  []string
	logsErr error
}

func newScoreboard(o *options) (*scoreboard, error) {
	known, err := readKnown(o.knownDir)
	if err != nil {
		return nil, err
	}
	board := &scoreboard{out: o.out, known: known, runKnown: o.runKnown, areas: map[string]*tally{}}
	return board, os.MkdirAll(o.out, 0o750)
}

// enter counts cases in, and returns those that are to run.
func (s *scoreboard) enter(cases []testCase) (toRun []testCase) {
	for _, c := range cases {
		if s.areas[c.area()] == nil {
			s.areas[c.area()] = &tally{}
		}
		s.areas[c.area()].total++
		if reason, known := s.known[c.path]; known && !s.runKnown {
			s.areas[c.area()].known++
			fmt.Printf("known        %s: %s\n", c.path, reason)
		} else {
			toRun = append(toRun, c)
		}
	}
	return toRun
}

// record takes all attempts at a case, the last of which decides.
func (s *scoreboard) record(c testCase, attempts ...attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, area := attempts[len(attempts)-1], s.areas[c.area()]
	_, known := s.known[c.path]
	var verdict string
	switch {
	case last.err == nil && len(attempts) == 1:
		verdict = "pass"
		area.passed++
	case last.err == nil:
		verdict = "flaky"
		area.passed++
		area.flaky++
	case known:
		verdict = "known"
		area.known++
	default:
		verdict = "FAIL"
		area.failed++
		s.failed = append(s.failed, c.path)
	}
	fmt.Printf("%-5s %4.0fs  %s\n", verdict, last.duration.Seconds(), c.path)
	s.logsErr = errors.Join(s.logsErr, s.keepLogs(c, attempts))
}

// keepLogs replaces a case's logs with those of its last failed attempt.
func (s *scoreboard) keepLogs(c testCase, attempts []attempt) error {
	dir := filepath.Join(s.out, strings.NewReplacer("kyverno/test/conformance/chainsaw/", "", "/", "_").Replace(c.path))
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, a := range slices.Backward(attempts) {
		if a.err == nil {
			continue
		}
		fmt.Printf("             %v; see %s\n", a.err, dir)
		err := os.MkdirAll(dir, 0o750)
		for name, log := range a.logs {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600))
		}
		return err
	}
	return nil
}

// finish prints the summary, writes failed.txt, and returns an error if that lists anything.
func (s *scoreboard) finish() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nAREA\tPASSED\tSHARE\tFLAKY\tFAILED\tKNOWN\tNOT RUN")
	row := func(name string, t *tally) {
		fmt.Fprintf(table, "%s\t%d/%d\t%.1f%%\t%d\t%d\t%d\t%d\n", name, t.passed, t.total,
			100*float64(t.passed)/float64(t.total), t.flaky, t.failed, t.known, t.total-t.passed-t.failed-t.known)
	}
	suites := map[string]*tally{}
	for _, name := range slices.Sorted(maps.Keys(s.areas)) {
		t := s.areas[name]
		row(name, t)
		suite, _, _ := strings.Cut(name, " ")
		if suites[suite] == nil {
			suites[suite] = &tally{}
		}
		suites[suite].add(t)
	}
	for _, suite := range slices.Sorted(maps.Keys(suites)) {
		row("all "+suite, suites[suite])
	}

	slices.Sort(s.failed)
	list, lines := filepath.Join(s.out, "failed.txt"), strings.Join(append(s.failed, ""), "\n")
	err := errors.Join(table.Flush(), s.logsErr, os.WriteFile(list, []byte(lines), 0o600))
	if len(s.failed) > 0 {
		err = errors.Join(err, fmt.Errorf("%d failed; run them again with -cases=%s", len(s.failed), list))
	}
	return err
}

func (t *tally) add(other *tally) {
	t.total += other.total
	t.passed += other.passed
	t.flaky += other.flaky
	t.failed += other.failed
	t.known += other.known
}
